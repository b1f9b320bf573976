"""From the text of a file to the objects in it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from sim.inputs.documents import KINDS
from sim.inputs.fields import Field, Origin
from sim.inputs.files.json_values import is_json, parse_json
from sim.inputs.files.placeholders import TEMPLATE_ADVICE, unfilled
from sim.inputs.files.sources import Source
from sim.inputs.files.yaml_values import parse_yaml
from sim.inputs.helm_values import SIGNS
from sim.inputs.recognition import GROUPS, RELEASE_KINDS, meant_kind
from sim.model.errors import InputError

FORBIDDEN_KINDS = "karpsim/forbidden-kinds"
"""The annotation in which a dump names the kinds that `record` was not allowed to list."""

_SEPARATOR = re.compile(rb"^(?=---\s)", re.MULTILINE)
_KIND = re.compile(rb"""^([ \t]*(?:- )?)["']?kind["']? *:[ \t]*["']?(\w+)""", re.MULTILINE)
_INLINE_KIND = re.compile(rb"""[{,] *["']?kind["']? *: *["']?(\w+)""")
_TEMPLATED_KIND = re.compile(rb"""^kind: *["']?\{\{""", re.MULTILINE)
_OBJECT_KEY = re.compile(rb"apiVersion|metadata|spec")
_GROUP = re.compile(rb"""^["']?apiVersion["']?: *["']?([\w.]+)/""", re.MULTILINE)
_VALUES = re.compile(rb"^ +(?:%s):" % "|".join(sorted(SIGNS)).encode(), re.MULTILINE)
_TEMPLATE = re.compile(rb"\{\{|\{%|%\{")
_MODELLED = frozenset({*KINDS, "Provisioner", "List", *(f"{kind}List" for kind in KINDS)})


def parse(source: Source, *, in_folder: bool) -> Iterator[Field]:
    """Each top-level value, with lists of objects opened. A folder may hold broken files that are not karpsim's."""
    for part, values in _parts(source, in_folder):
        for index, value in enumerate(values):
            yield from opened(value, Origin(part, (index,)))


def opened(value: Any, origin: Origin) -> Iterator[Field]:
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from opened(item, Origin(origin.source, (*origin.steps, index)))
    elif isinstance(value, dict) and str(value.get("kind")).endswith("List") and "items" in value:
        _report_forbidden_kinds(Field(value, origin))
        # The API server leaves the kind out of the items of a PodList.
        implied = {"kind": value["kind"].removesuffix("List"), "apiVersion": value.get("apiVersion")}
        for item in Field(value, origin)["items"]:
            whole = item.value if "kind" in item.mapping() else implied | item.mapping()
            yield from opened(whole, Origin(origin.source, origin.steps + item.steps))
    elif isinstance(value, dict) and value.get("kind") == "List" and "apiVersion" in value:
        raise Field(value, origin)["items"].error("is required in a List")
    elif value is not None:
        yield Field(value, origin)


def _report_forbidden_kinds(dump: Field) -> None:
    match dump.value:
        case {"metadata": {"annotations": dict(annotations)}} if FORBIDDEN_KINDS in annotations:
            name = dump.origin.source.name.rpartition("/")[2]
            kinds = dump["metadata"]["annotations"][FORBIDDEN_KINDS].text()
            sentence = f"{name} is incomplete: `record` was forbidden to list {kinds}; extend its role"
            dump.notes.incomplete.add(sentence)
            dump.notes.warnings.add(sentence)


def _parts(source: Source, in_folder: bool) -> list[tuple[Source, list[Any]]]:
    """The whole file with its values or, if it cannot be parsed whole, each of its documents that can."""
    try:
        return [(source, parse_json(source) if is_json(source.data) else parse_yaml(source))]
    except InputError as error:
        if not error.cause.startswith("not valid"):
            raise
        if not _SEPARATOR.search(source.data):
            _skip_or_refuse(source, error, in_folder)
            return []
    parts, lines_before = [], 0
    for text in _SEPARATOR.split(source.data):
        part = replace(source, data=text, lines_before=lines_before)
        lines_before += text.count(b"\n")
        try:
            parts.append((part, parse_yaml(part)))
        except InputError as error:
            _skip_or_refuse(part, error, in_folder)
    return parts


def _skip_or_refuse(part: Source, error: InputError, in_folder: bool) -> None:
    """Skips a document that cannot be parsed if it is evidently unrelated, and otherwise refuses it."""
    advice = TEMPLATE_ADVICE if _TEMPLATE.search(part.data) else _placeholder_advice(part, error)
    explained = InputError(f"{error.cause}; {advice}" if advice else error.cause, error.file, error.line)
    if seems_to_matter(part.data) or not (in_folder or declared_kinds(part.data)):
        raise explained from None
    part.notes.warnings.add(f"{explained} (skipped)")


def seems_to_matter(text: bytes) -> bool:
    """Whether text, which need not be valid YAML, seems to hold a modelled object or Karpenter's settings."""
    return any(map(_document_matters, _SEPARATOR.split(text)))


def _document_matters(text: bytes) -> bool:
    groups = GROUPS.intersection(group.decode() for group in _GROUP.findall(text))
    if kinds := declared_kinds(text):
        installs_karpenter = b"karpenter" in text and not kinds.isdisjoint(RELEASE_KINDS)
        is_misspelt = any(meant_kind(kind, group) for kind in kinds for group in groups)
        return installs_karpenter or is_misspelt or not kinds.isdisjoint(_MODELLED)
    are_values = b"settings:" in text and bool(_VALUES.search(text))
    is_workload = bool(_TEMPLATED_KIND.search(text)) and b"containers:" in text
    return are_values or is_workload or bool(groups)


def declared_kinds(text: bytes) -> set[str]:
    """The kinds that are indented least. Deeper ones only refer to other objects, as a scaleTargetRef does."""
    found = _KIND.findall(text) or [(b"", kind) for kind in _INLINE_KIND.findall(text)]
    least = min((len(indent) for indent, _ in found), default=0)
    if least and not (_OBJECT_KEY.search(text) or is_json(text)):
        return set()  # a chart's value, such as controller.kind
    return {kind.decode() for indent, kind in found if len(indent) == least}


def _placeholder_advice(part: Source, error: InputError) -> str:
    index = (error.line or 1) - part.lines_before - 1
    line = b"".join(part.data.splitlines()[index:][:1])
    return "fill its placeholders with --var NAME=VALUE" if unfilled(line.decode()) else ""
