"""From the text of a file to the objects in it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from sim.inputs.documents import KINDS, WORKLOADS
from sim.inputs.fields import Field, Origin
from sim.inputs.files.json_values import is_json, parse_json
from sim.inputs.files.placeholders import HELM_ADVICE, unfilled
from sim.inputs.files.sources import Source
from sim.inputs.files.yaml_values import parse_yaml
from sim.model.errors import InputError

_SEPARATOR = re.compile(rb"^(?=---\s)", re.MULTILINE)
_KIND = re.compile(rb"""^ {0,4}(?:- )?["']?kind["']?: *["']?(\w+)""", re.MULTILINE)
_TEMPLATE = re.compile(rb"\{\{-? *[.$a-z/]")
_ESSENTIAL = frozenset({"NodePool", "Provisioner", "Pod", "Scenario", "InstanceCatalog", "List", *WORKLOADS})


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
        # The API server leaves the kind out of the items of a PodList.
        implied = {"kind": value["kind"].removesuffix("List"), "apiVersion": value.get("apiVersion")}
        for item in Field(value, origin)["items"]:
            whole = item.value if "kind" in item.mapping() else implied | item.mapping()
            yield from opened(whole, Origin(origin.source, origin.steps + item.steps))
    elif value is not None:
        yield Field(value, origin)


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
    """Skip a document that cannot be parsed if the run means something without it, and otherwise refuse."""
    kinds = {kind.decode() for kind in _KIND.findall(part.data)}
    templated = bool(_TEMPLATE.search(part.data))
    advice = HELM_ADVICE if templated else _placeholder_advice(part, error)
    explained = InputError(f"{error.cause}; {advice}" if advice else error.cause, error.file, error.line)
    needed = _ESSENTIAL if templated else _ESSENTIAL | KINDS.keys()
    if kinds & needed or not (kinds or in_folder):
        raise explained from None
    part.notes.warnings.add(f"{explained} (skipped)")


def _placeholder_advice(part: Source, error: InputError) -> str:
    index = (error.line or 1) - part.lines_before - 1
    line = b"".join(part.data.splitlines()[index:][:1])
    return "fill its placeholders with --var NAME=VALUE" if unfilled(line.decode()) else ""
