"""Changes to documents after they are read: `--set` and merge patches. Neither alters the original."""

import re
from collections.abc import Iterable
from typing import Any

import msgspec

from sim.inputs.diagnostics import Diagnostics
from sim.inputs.documents import Document
from sim.inputs.fields import Field, Origin
from sim.inputs.files.sources import Source, Steps
from sim.inputs.files.yaml_values import parse_yaml, scalar
from sim.inputs.inventory import Inventory
from sim.inputs.limits import NESTING
from sim.model.errors import InputError
from sim.model.plain import leaves

_FREE_KEYS = ("labels", "annotations", "nodeSelector", "matchLabels", "requests", "limits", "evictionHard", "expect")
"""Mappings whose keys may hold dots, so that the rest of a path is one key."""
_INDEX = re.compile(r"\[([0-9]{1,9})\]")


def parse_assignments(assignments: Iterable[str]) -> dict[str, str]:
    """Split each NAME=VALUE of a command line, for `load`'s `set` or `var`."""
    parts = [assignment.partition("=") for assignment in assignments]
    if not all(name.strip() and equals for name, equals, _ in parts):
        raise InputError("--set and --var take NAME=VALUE, as in --set karpenter.topologyDomains=reachable")
    return {name.strip(): value for name, _, value in parts}


def is_about_object(path: str) -> bool:
    return ":" in path


def blank_scenario(notes: Diagnostics) -> Document:
    """For `--set` to change, when the input has no Scenario."""
    return Document({"kind": "Scenario", "spec": {}}, Origin(Source("--set", notes)))


def set_in_scenario(scenario: Document, path: str, value: object) -> Document:
    if "/" in path.partition(".")[0]:
        raise InputError("put a colon after the object, as in nodepool/general:spec.weight", f"--set {path}")
    if re.match(r"include\b", path):
        raise InputError("give further inputs as arguments instead", f"--set {path}")
    return _set(scenario, f"spec.{path}", value, f"--set {path}")


def set_in_objects(inventory: Inventory, path: str, value: object) -> None:
    target, _, inner = path.partition(":")
    try:
        documents = inventory.find(target)
    except ValueError as error:
        raise InputError(str(error), f"--set {path}") from None
    for document in documents:
        inventory.replace(_set(document, inner, value, f"--set {path}"))


def _set(document: Document, path: str, value: object, editor: str) -> Document:
    names = _split(path)
    if not all(names) or len(names) > NESTING.most:
        raise InputError("not a path (such as spec.disruption.budgets[0].nodes)", editor)
    plain = _plain(value, document.notes, editor)
    changed, steps = _with(document.value, names, plain, editor)
    has_free_key = len(names) > 1 and names[-2] in _FREE_KEYS
    if plain is None and has_free_key and document.kind != "Scenario":  # a null label would read as an empty one
        changed, _ = _with(changed, names[:-1], _without_entry(changed, names), editor)
        steps = steps[: len(names) - 1]
    return _edited(document, changed, [steps], editor)


def _without_entry(value: Any, names: list[str]) -> Any:
    """The mapping that the path ends in, less the entry that it names."""
    for name in names[:-1]:
        value = value[int(name) if isinstance(value, list) else name]
    return merge_patch(value, {names[-1]: None})


def _split(path: str) -> list[str]:
    names = _INDEX.sub(r".\1", path).split(".")
    free = next((i + 1 for i, name in enumerate(names[:-1]) if name in _FREE_KEYS), None)
    return names if free is None else [*names[:free], ".".join(names[free:])]


def _plain(value: object, notes: Diagnostics, editor: str) -> Any:
    """Text is read as YAML, and anything else is copied through JSON."""
    if not isinstance(value, str):
        try:
            return msgspec.json.decode(msgspec.json.encode(value))
        except (TypeError, ValueError):
            raise InputError("the value is not one that JSON can hold", editor) from None
    if not value.isprintable():
        value = value.encode(errors="replace").decode()
    if value.lstrip().startswith(("[", "{", '"', "'")):
        return parse_yaml(Source(editor, notes, value.encode()))[0]
    return value if re.fullmatch(r"1\.[1-9]0", value) else scalar(value.strip())  # version 1.10 is not 1.1


def _with(container: Any, names: list[str], value: Any, editor: str) -> tuple[Any, Steps]:
    """A copy with the value in place, and the steps to the part that is new."""
    if not names:
        return value, ()
    name, rest = names[0], names[1:]
    is_index = name.isascii() and name.isdigit() and len(name) < 10
    if isinstance(container, list) or (container is None and is_index):
        items = container or []
        if not is_index or int(name) > len(items):
            raise InputError(f"{name} stands where a list needs an index from 0 to {len(items)}", editor)
        index = int(name)
        inner, steps = _with(items[index] if index < len(items) else None, rest, value, editor)
        return [*items[:index], inner, *items[index + 1 :]], (index, *steps) if index < len(items) else (index,)
    if container is not None and not isinstance(container, dict):
        raise InputError(f"what comes before {name} is a single value, with no fields", editor)
    entries = container or {}
    inner, steps = _with(entries.get(name), rest, value, editor)
    return entries | {name: inner}, (name, *steps) if name in entries else (name,)


def patched(document: Document, patch: Field) -> Document:
    touched: list[Steps] = [steps for steps, value in leaves(patch.mapping()) if value != {}]
    return _edited(document, merge_patch(document.value, patch.mapping()), touched, patch)


def merge_patch(target: Any, patch: Any) -> Any:
    """RFC 7386: mappings merge, null removes, and all else replaces."""
    if not isinstance(patch, dict):
        return patch
    merged = dict(target) if isinstance(target, dict) else {}
    for name, value in patch.items():
        if value is None:
            merged.pop(name, None)
        else:
            merged[name] = merge_patch(merged.get(name), value)
    return merged


def _edited(document: Document, value: dict[str, Any], parts: list[Steps], editor: Field | str) -> Document:
    edits = {steps: by for steps, by in document.origin.edits if steps not in parts} | dict.fromkeys(parts, editor)
    edited = document.changed(value | {"kind": document.kind}, edits=tuple(edits.items()))
    if edited.key != document.key or value.get("kind") != document.kind:
        cause = "an object's kind, namespace and name cannot be changed"
        raise InputError(cause, editor) if isinstance(editor, str) else editor.error(cause)
    return edited
