"""Finds the line of a YAML value by parsing again, so that reading need not keep a position for every value."""

from collections.abc import Callable
from typing import Any

import yaml

from sim.inputs.files.sources import Source, Steps
from sim.inputs.files.yaml_values import Parser, line_of


def yaml_line(source: Source, steps: Steps) -> int:
    """The line of a value, or of its nearest ancestor that the text has. The first step picks the document."""
    next_event: Callable[[], Any] = Parser(source.data).get_event
    event, line = next_event(), 1
    for step in steps:
        if not isinstance(event, yaml.StreamStartEvent | yaml.CollectionStartEvent):
            break
        found = _advance(next_event, step, isinstance(event, yaml.MappingStartEvent))
        if found is None:
            break
        line, event = found
    return line


def _advance(next_event: Callable[[], Any], step: str | int, in_mapping: bool) -> tuple[int, Any] | None:
    """Read up to a child of the collection just opened. Gives its line and its first event."""
    index = 0
    while not isinstance(event := next_event(), yaml.CollectionEndEvent | yaml.StreamEndEvent):
        if isinstance(event, yaml.DocumentStartEvent | yaml.DocumentEndEvent):
            continue
        name, line = index, line_of(event)
        if in_mapping:
            name = getattr(event, "value", index)
            _skip(next_event, event)
            event = next_event()
        if name == step:
            return line, event
        _skip(next_event, event)
        index += 1
    return None


def _skip(next_event: Callable[[], Any], event: Any) -> None:
    """Read to the end of the value that this event begins."""
    depth = 0
    while True:
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        if not depth:
            return
        event = next_event()
