"""A proposed change, and the inputs that make it."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from sim.analysis.phrases import uncapitalized
from sim.inputs.files.yaml_text import dump_yaml
from sim.inputs.files.yaml_values import scalar
from sim.model.plain import Json, leaves
from sim.model.scenario import Scenario
from sim.model.timeline import Apply, Outage
from sim.model.units import MINUTE, SECOND, format_duration
from sim.model.workloads import Workload

_ROLLOUT_MS = 15 * MINUTE
_WORD = re.compile(r"[\w%-]+")


@dataclass(frozen=True)
class Proposal:
    """A change to try. Its patches touch only fields that affect scheduling, so they never copy a secret."""

    description: str
    patches: Mapping[str, Json] = field(default_factory=dict)
    """A JSON merge patch for each object's key."""
    settings: Json = field(default_factory=dict)
    """Karpenter's settings, by their paths in a Scenario."""
    objects: tuple[Json, ...] = ()
    """The manifests of new objects."""
    fields: Mapping[str, Json] = field(default_factory=dict)
    """For each object's key, values by their `--set` paths. These reach into lists, which a merge patch cannot."""
    restarts: tuple[str, ...] = ()
    """The workloads to roll once everything else has happened."""
    deletions: tuple[str, ...] = ()
    """The nodes to delete at the start."""
    tradeoff: str = ""
    """What the user gives up, apart from money."""

    def then(self, other: "Proposal") -> "Proposal":
        description = f"{self.description}; and {uncapitalized(other.description)}"
        return self.joined(other, description)

    def joined(self, other: "Proposal", description: str) -> "Proposal":
        return Proposal(
            description,
            _merged(dict(self.patches), dict(other.patches)),
            self.settings | other.settings,
            (*self.objects, *(one for one in other.objects if one not in self.objects)),
            _merged(dict(self.fields), dict(other.fields)),
            tuple(dict.fromkeys((*self.restarts, *other.restarts))),
            tuple(dict.fromkeys((*self.deletions, *other.deletions))),
            self.tradeoff if other.tradeoff in self.tradeoff else f"{self.tradeoff} {other.tradeoff}".lstrip(),
        )

    @property
    def keys(self) -> set[str]:
        """The objects that it changes."""
        return {*self.patches, *self.fields, *self.restarts, *self.deletions}

    def as_inputs(self, scenario: Scenario) -> tuple[dict[str, str], list[Json]]:
        """Values for `--set`, and manifests to read last.

        `--set` edits an object as it is first read, so one that the timeline applies is patched there too. Its lists
        are changed only there, since they were copied from its last version.
        """
        applies = [action for action in scenario.timeline if isinstance(action, Apply)]
        applied_ms = {key: action.at_ms for action in applies for key in _keys_in(action)}
        changes = {path: _spelled(value) for path, value in self.settings.items()}
        timeline: list[Json] = [{"at": "0s", "delete": {"target": key}} for key in self.deletions]
        initial = _keys_in(scenario.initial)
        for key, patch in self.patches.items():
            if key in applied_ms:
                timeline.append({"at": _exactly(applied_ms[key]), "patch": {"target": key, "merge": patch}})
            for steps, value in leaves(patch):
                if key not in applied_ms or (key in initial and isinstance(value, str | int | float)):
                    changes[f"{key}:{'.'.join(steps)}"] = _spelled(value)
        for key, values in self.fields.items():
            changes |= {f"{key}:{path}": _spelled(value) for path, value in values.items()}
        timeline += [{"at": format_duration(_late_ms(scenario)), "restart": {"target": key}} for key in self.restarts]
        manifests = list(self.objects)
        if timeline:
            named = {"apiVersion": "karpsim/v1", "kind": "Scenario", "metadata": {"name": f"{scenario.name}-mended"}}
            manifests.append(named | {"spec": {"timeline": timeline}})
        return changes, manifests


def as_arguments(changes: Mapping[str, str], added: list[Json]) -> Json:
    """What `Proposal.as_inputs` gives, in the form in which a user passes it to `run`."""
    return {"set": [f"{path}={value}" for path, value in changes.items()], "patch": "---\n".join(map(dump_yaml, added))}


def _keys_in(action: Apply) -> set[str]:
    """An autoscaler is applied as a part of its workload."""
    autoscalers = [found.autoscaler for found in action.objects if isinstance(found, Workload) and found.autoscaler]
    return {found.key for found in action.objects} | {found.key for found in autoscalers}


def _exactly(at_ms: int) -> str:
    return f"{at_ms}ms" if at_ms % SECOND else format_duration(at_ms)


def _late_ms(scenario: Scenario) -> int:
    """A time after the scenario's disturbances that leaves a rollout time to finish."""
    if scenario.duration_ms is not None:
        return scenario.duration_ms - min(_ROLLOUT_MS, scenario.duration_ms // 2)
    ends_ms = (action.at_ms + (action.for_ms or 0) for action in scenario.timeline if isinstance(action, Outage))
    return max([scenario.last_input_ms, *ends_ms]) + _ROLLOUT_MS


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
