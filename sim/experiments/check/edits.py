"""What a change alters, field by field."""

import contextlib
import json
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from sim.experiments.check.pruning import SHAPE_OTHERS, is_dumped, kind_of, model_keys
from sim.experiments.check.server_defaults import with_server_defaults
from sim.export import settings_of
from sim.inputs.settings import paths_of
from sim.model.plain import Json
from sim.model.releases import changes_between, settings_of_release
from sim.model.scenario import Scenario
from sim.model.units import parse_quantity
from sim.store.sharing import is_shareable

SETTINGS = "settings"
"""Stands for the object of an edit to Karpenter's or the Scenario's settings."""

_PUBLIC = re.compile(
    r"\.image$|\.labels\.|\.annotations\.karpenter\.sh/|^value$|^spec\.(amiSelectorTerms|selector|metrics)\b"
    r"|^(spec\.scaleTargetRef|overhead|scheduling|preemptionPolicy)\b|^metadata\.annotations\.autoscaling\.keda\.sh/"
)
"""Fields that hold no secret, beyond those that `is_shareable` knows."""
_SCALING_ANNOTATION = re.compile(r"autoscaling\.(keda\.sh/paused.*|alpha\.kubernetes\.io/(metrics|behavior))")
_TRIGGER = re.compile(r"^spec\.triggers\[[^]]*\]")
_QUANTITY = re.compile(r"\.(cpu|memory|(ephemeral-)?storage|averageValue|target\.value|tolerance)$")


class Edit(NamedTuple):
    """One field that a change alters, or, with no field, an object that it adds."""

    object: str
    field: str = ""
    before: str | None = None
    """None if the field was not set. Both values are None if they could be secrets."""
    after: str | None = None


def setting_edits(before: Scenario, after: Scenario) -> Iterator[Edit]:
    """What follows from a new version is told by the rehearsal of the upgrade, and is no edit."""
    old = settings_of(before)
    versions = (before.karpenter.version, after.karpenter.version)
    implied = changes_between(*(settings_of_release(version, {}, {}) for version in versions))
    settings = {change.setting for change in implied}
    follows = {path for part in ("karpenter", "behavior") for path, name in paths_of(part).items() if name in settings}
    for path, value in settings_of(after).items():
        if value != old[path] and path != "description" and path not in follows:
            yield Edit(SETTINGS, path, _text(old[path]), _text(value))
    for name in ("timeline", "traces", "catalogs"):
        if getattr(before, name) != getattr(after, name):
            yield Edit(SETTINGS, name)


def object_edits(old: Mapping[str, Json], new: Mapping[str, Json], altered: Collection[str]) -> Iterator[Edit]:
    """A dumped object differs from its manifest by the API server's defaults, so it counts only if it is `altered`.

    One that only shapes others is never among those keys of the model, so it is compared with its defaults filled in.
    """
    for key, manifest in new.items():
        if kind_of(key) in ("scenario", "instancecatalog"):
            continue
        if key not in old:
            yield Edit(key)
        elif manifest != old[key]:
            is_altered = any(one in altered for one in model_keys([key]))
            if is_altered or kind_of(key) in SHAPE_OTHERS or not is_dumped(old[key]):
                yield from _field_edits(key, old[key], manifest)


def _field_edits(key: str, old: Json, new: Json) -> Iterator[Edit]:
    kind = kind_of(key)
    may_be_default = is_dumped(old) and (kind not in SHAPE_OTHERS or kind == "podtemplate")
    for path, before, after in _differences("", *map(_owned_by_user, with_server_defaults(kind, old, new))):
        texts = _text(before), _text(after)
        by_index = _TRIGGER.sub("spec.triggers[0]", path)  # as `--set` has it
        if _PUBLIC.search(path) or all(is_shareable(f"{key}:{by_index}", text) for text in texts if text is not None):
            yield Edit(key, path, *texts)
        elif after is not None or not may_be_default:
            yield Edit(key, path)


def _owned_by_user(manifest: Json) -> Json:
    """Of the metadata, only the annotations that steer an autoscaler."""
    annotations = (manifest.get("metadata") or {}).get("annotations") or {}
    steering = {name: value for name, value in annotations.items() if _SCALING_ANNOTATION.fullmatch(str(name))}
    body = {name: value for name, value in manifest.items() if name not in ("apiVersion", "status")}
    return body | {"metadata": {"annotations": steering}}


def _differences(path: str, old: Any, new: Any) -> Iterator[tuple[str, Any, Any]]:
    if old == new or _text(old) == _text(new) or _is_same_quantity(path, old, new):
        return
    before, after = _parts(old), _parts(new)
    is_new_item = path.endswith("]") and (old is None or new is None)
    if before is None or after is None or is_new_item:
        yield path.removeprefix("."), old, new
    else:
        for step in before | after:
            yield from _differences(path + step, before.get(step), after.get(step))


def _is_same_quantity(path: str, old: Any, new: Any) -> bool:
    """The API server rewrites 0.5 as 500m."""
    with contextlib.suppress(ValueError):
        return bool(_QUANTITY.search(path)) and parse_quantity(str(old), 1000) == parse_quantity(str(new), 1000)
    return False


def _parts(value: Any) -> dict[str, Any] | None:
    """The parts of a value by the step that leads to each. Items go by their names, so that order does not matter."""
    if value is None or isinstance(value, dict):
        return {f".{name}": part for name, part in (value or {}).items()}
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        return None
    names = [str(item.get("key") or item.get("name") or index) for index, item in enumerate(value)]
    steps = names if len(set(names)) == len(names) else range(len(value))
    return {f"[{step}]": item for step, item in zip(steps, value, strict=True)}


def _text(value: Any) -> str | None:
    """As compact YAML would have it."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name}: {_text(part)}" for name, part in sorted(value.items())) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(str(_text(item)) for item in value) + "]"
    return value if value is None or isinstance(value, str) else json.dumps(value, default=str)
