"""A proposed change, and the inputs that make it."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from sim.inputs.files.yaml_values import scalar
from sim.model.plain import Json, leaves
from sim.model.scenario import Scenario
from sim.model.timeline import Apply

_WORD = re.compile(r"[\w%-]+")


@dataclass(frozen=True)
class Proposal:
    """Patches touch only fields that shape scheduling, so they never copy a container or its secrets."""

    description: str
    patches: Mapping[str, Json] = field(default_factory=dict)
    """A JSON merge patch for each object's key."""
    settings: Json = field(default_factory=dict)
    """Karpenter's own, by their paths in a Scenario."""
    objects: tuple[Json, ...] = ()
    """New ones."""

    def then(self, other: "Proposal") -> "Proposal":
        return Proposal(
            f"{self.description}; and {other.description[0].lower()}{other.description[1:]}",
            _merged(dict(self.patches), dict(other.patches)),
            self.settings | other.settings,
            (*self.objects, *other.objects),
        )

    def as_inputs(self, scenario: Scenario) -> tuple[dict[str, str], list[Json]]:
        """Values for `--set`, and manifests to read last.

        `--set` edits an object as it is first read, so one that the timeline applies is patched there instead.
        """
        applies = [action for action in scenario.timeline if isinstance(action, Apply)]
        applied_ms = {found.key: action.at_ms for action in applies for found in action.objects}
        changes = {path: _spelled(value) for path, value in self.settings.items()}
        timeline = []
        for key, patch in self.patches.items():
            if key in applied_ms:
                timeline.append({"at": f"{applied_ms[key]}ms", "patch": {"target": key, "merge": patch}})
            else:
                changes |= {f"{key}:{'.'.join(steps)}": _spelled(value) for steps, value in leaves(patch)}
        manifests = list(self.objects)
        if timeline:
            named = {"apiVersion": "karpsim/v1", "kind": "Scenario", "metadata": {"name": f"{scenario.name}-mended"}}
            manifests.append(named | {"spec": {"timeline": timeline}})
        return changes, manifests


def nested(path: str, value: Any) -> Json:
    """nested("a.b", 1) is {"a": {"b": 1}}."""
    name, _, rest = path.partition(".")
    return {name: nested(rest, value) if rest else value}


def dig(manifest: Any, path: str) -> Any:
    """The value at a dotted path, or None."""
    for name in path.split("."):
        manifest = manifest.get(name) if isinstance(manifest, dict) else None
    return manifest


def _merged(first: Json, second: Json) -> Json:
    merged = first | second
    for name, value in second.items():
        if isinstance(value, dict) and isinstance(first.get(name), dict):
            merged[name] = _merged(first[name], value)
    return merged


def _spelled(value: Any) -> str:
    """As JSON, but for a word that `--set` reads back as the same text."""
    is_bare = isinstance(value, str) and _WORD.fullmatch(value) and scalar(value) == value
    return value if is_bare else json.dumps(value)
