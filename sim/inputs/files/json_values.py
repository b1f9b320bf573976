"""JSON: one value, a value a line, or values one after another."""

import re
from typing import Any

import msgspec

from sim.inputs.files.sources import Source, Steps

_START = re.compile(rb'\s*(\[\s*)?\{\s*"')
_OFFSET = re.compile(r"\(byte (\d+)\)")


def is_json(data: bytes) -> bool:
    return bool(_START.match(data)) and b"\n---" not in data


def parse_json(source: Source) -> list[Any]:
    try:
        return msgspec.json.Decoder().decode_lines(source.data)
    except msgspec.DecodeError as error:
        offset = _OFFSET.search(str(error))
        problem = _OFFSET.sub("", str(error)).removeprefix("JSON is malformed: ").partition(" - at ")[0].strip()
        line = source.line_at(int(offset[1]) if offset else len(source.data.rstrip()))
        raise source.error(f"not valid JSON: {problem}", line) from None


def json_line(source: Source, steps: Steps) -> int:
    """The line of a value, or of its nearest ancestor that the text has. The first step picks the top-level value."""
    offset = 0
    children = dict[str | int, msgspec.Raw](enumerate(msgspec.json.Decoder(msgspec.Raw).decode_lines(source.data)))
    for step in steps:
        if step not in children:
            break
        for name, child in children.items():
            if isinstance(name, str):
                offset = max(offset, source.data.find(msgspec.json.encode(name), offset))
            offset = source.data.find(memoryview(child), offset)
            if name == step:
                break
            offset += len(child)
        children = _children(children[step])
    return source.line_at(offset)


def _children(value: msgspec.Raw) -> dict[str | int, msgspec.Raw]:
    try:
        inner = msgspec.json.decode(value, type=dict[str, msgspec.Raw] | list[msgspec.Raw])
    except msgspec.ValidationError:
        return {}
    return dict(inner.items() if isinstance(inner, dict) else enumerate(inner))
