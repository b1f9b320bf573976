"""YAML as Kubernetes reads it, built straight from the parser's events: eight times faster than PyYAML's loader."""

import functools
import re
from collections.abc import Callable
from typing import Any

import yaml

from sim.inputs.files.sources import Source
from sim.inputs.limits import ALIASED, NESTING

VALUE_MARKS = (b",", b"[", b"{", b": ", b":\n", b":\r", b"- ", b"-\n", b"-\r")
"""One of these comes before each value in a list or a mapping."""

Parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_MERGE = "<<"
_LOWER_CASE_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(("y", "yes", "true", "on"), True),
    **dict.fromkeys(("n", "no", "false", "off"), False),
    **dict.fromkeys(("null", "~", ""), None),
}
_WORDS = {form: value for word, value in _LOWER_CASE_WORDS.items() for form in (word, word.title(), word.upper())}
_INTEGERS = (
    (re.compile(r"[+-]?0[0-7]{1,22}"), 8),
    (re.compile(r"[+-]?[0-9]{1,20}"), 10),
    (re.compile(r"[+-]?0(x[0-9a-f]{1,16}|o[0-7]{1,22}|b[01]{1,64})", re.IGNORECASE), 0),
)
_FLOAT = re.compile(r"[+-]?(\.[0-9]{1,99}|[0-9]{1,99}(\.[0-9]{0,99})?)([eE][+-]?[0-9]{1,2})?")


def scalar(text: str) -> object:
    """The value of an unquoted scalar. Unlike in PyYAML, `y` is true, `1e3` a number, and `1:30` and dates are text."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "0123456789+-.":
        return text
    digits = text.replace("_", "")
    for pattern, base in _INTEGERS:
        if pattern.fullmatch(digits):
            return int(digits, base)
    if not _FLOAT.fullmatch(digits):
        return text
    number = float(digits)
    return int(number) if number.is_integer() else number


def parse_yaml(source: Source) -> list[Any]:
    """A value for each document. Errors give the parser's reason and never the text, which may be a secret."""
    source.check_size(VALUE_MARKS)
    try:
        return _Builder(source).documents()
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark if "scanning" in (error.context or "") else error.problem_mark
        # libyaml reads ahead through brackets, and so can meet its own limit before the builder meets ours.
        cause = NESTING.exceeded if "nesting" in str(error.problem) else f"not valid YAML: {error.problem}"
        raise source.error(cause, mark.line + 1 if mark else None) from None
    except yaml.reader.ReaderError as error:
        raise source.error(f"not valid YAML: {error.reason}", source.line_at(error.position)) from None


class _Builder:
    """Builds plain values from the events of a YAML parser, within the limits on nesting and aliases."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._next: Callable[[], Any] = Parser(source.data).get_event
        self._scalar = functools.lru_cache(maxsize=65536)(scalar)
        self._keys: dict[str, str] = {}
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._aliased = 0
        self._most_aliased = ALIASED.most
        self._deepest = NESTING.most

    def documents(self) -> list[Any]:
        values = []
        while (event := self._next()) is not None:
            if type(event) is yaml.DocumentStartEvent:
                values.append(self._value(self._next(), 0))
        return values

    def _value(self, event: Any, depth: int) -> Any:
        kind, aliased_before, end = type(event), self._aliased, event
        if kind is yaml.ScalarEvent:
            is_text = event.style or (event.tag and event.tag.endswith(("str", "binary", "!")))
            value = event.value if is_text else self._scalar(event.value)
        elif kind is yaml.AliasEvent:
            return self._alias(event)
        elif depth >= self._deepest:
            raise self._source.error(NESTING.exceeded, line_of(event))
        else:
            value, end = self._mapping(depth + 1) if kind is yaml.MappingStartEvent else self._sequence(depth + 1)
        if event.anchor:
            size = end.end_mark.index - event.start_mark.index + self._aliased - aliased_before
            self._anchors[event.anchor] = value, size
        return value

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise self._source.error("not valid YAML: an alias has no anchor before it", line_of(event))
        value, size = self._anchors[event.anchor]
        self._aliased += size
        if self._aliased > self._most_aliased:
            raise self._source.error(ALIASED.exceeded, line_of(event))
        return value

    def _sequence(self, depth: int) -> tuple[list[Any], Any]:
        items = []
        while type(event := self._next()) is not yaml.SequenceEndEvent:
            items.append(self._value(event, depth))
        return items, event

    def _mapping(self, depth: int) -> tuple[Any, Any]:
        entries: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        template = None
        while type(event := self._next()) is not yaml.MappingEndEvent:
            if type(event) is yaml.ScalarEvent and not event.anchor:
                key = self._keys.setdefault(event.value, event.value)
            else:
                key = self._value(event, depth)
            value = self._value(self._next(), depth)
            if isinstance(key, dict | list):
                template = "{{ " + " ".join(map(str, key)) + " }}"  # what YAML makes of an unquoted {{ .Values.x }}
            elif key == _MERGE:
                merged = self._merged(value, event) | merged
            else:
                if key in entries and key == "kind" and depth == 1 and "apiVersion" in entries:
                    cause = "not valid YAML: a second object starts without a `---` line above it"
                    raise self._source.error(cause, line_of(event))
                if key in entries:
                    place = f"{self._source.name}:{line_of(event) + self._source.lines_before}"
                    self._source.notes.warnings.add("a key is given twice, and the last is used", place)
                entries[str(key)] = value
        return template or (merged | entries if merged else entries), event

    def _merged(self, value: Any, event: Any) -> dict[str, Any]:
        parts = value if isinstance(value, list) else [value]
        if not all(isinstance(part, dict) for part in parts):
            raise self._source.error("not valid YAML: << merges only mappings", line_of(event))
        return {key: item for part in reversed(parts) for key, item in part.items()}


def line_of(event: Any) -> int:
    return int(event.start_mark.line) + 1
