"""Reads JSON text that holds one value, or several values one after another."""

import re
from typing import Any

import msgspec

from sim.inputs.files.sources import Source, Steps
from sim.inputs.limits import TOO_DEEP

VALUE_MARKS = (b",", b"[", b"{")
"""One of these comes before each value in a list or an object."""

_START = re.compile(rb'\s*(\[\s*)?\{\s*"')
_OFFSET = re.compile(r"\(byte (\d+)\)")
_CONTAINER_BULK = ("env", "args", "command", "volumeMounts", "livenessProbe", "startupProbe", "securityContext")
_VOLUME_BULK = ("projected", "configMap", "secret", "downwardAPI")
_decode = msgspec.json.Decoder().decode
_decode_children = msgspec.json.Decoder(dict[str, msgspec.Raw] | list[msgspec.Raw]).decode
_split_values = msgspec.json.Decoder(msgspec.Raw).decode_lines


def is_json(data: bytes) -> bool:
    return bool(_START.match(data)) and b"\n---" not in data


def parse_json(source: Source) -> list[Any]:
    source.check_size(VALUE_MARKS)
    try:
        return [_decoded(value) for value in _split_values(source.data)]
    except msgspec.DecodeError as error:
        offset = _OFFSET.search(str(error))
        problem = _OFFSET.sub("", str(error)).removeprefix("JSON is malformed: ").partition(" - at ")[0].strip()
        line = source.line_at(int(offset[1]) if offset else len(source.data.rstrip()))
        raise source.error(f"not valid JSON: {problem}", line) from None
    except RecursionError:
        raise source.error(TOO_DEEP) from None


def decode_except(bulk: tuple[str, ...], text: str | bytes) -> list[Any]:
    """Leaves what is at this path as `msgspec.Raw`, to be decoded a piece at a time. `*` is each item of a list."""
    return [_decoded_except(bulk, value) for value in _split_values(text)]


def _decoded_except(bulk: tuple[str, ...], value: msgspec.Raw) -> Any:
    if not bulk:
        return value
    step, rest, children = bulk[0], bulk[1:], _children(value)
    if step == "*" and 0 in children:
        return [_decoded_except(rest, item) for item in children.values()]
    if step not in children:
        return _decode(value)
    return {name: _decoded_except(rest, child) if name == step else _decode(child) for name, child in children.items()}


def _decoded(value: msgspec.Raw) -> Any:
    """A dump is decoded an item at a time, so that the bulk which nothing reads is never in memory all at once."""
    children = _children(value)
    if "items" not in children or memoryview(children["items"])[0] != ord("["):
        return _decode(value)
    items = [_slimmed(_decode(item)) for item in _children(children.pop("items")).values()]
    return {name: _decode(child) for name, child in children.items()} | {"items": items}


def _slimmed(item: Any) -> Any:
    match item:
        case {"kind": "Pod", "spec": {"containers": list(containers)}}:
            for container in containers:
                _drop(container, _CONTAINER_BULK)
            if isinstance(volumes := item["spec"].get("volumes"), list):
                for volume in volumes:
                    _drop(volume, _VOLUME_BULK)
    if isinstance(item, dict):
        _drop(item.get("metadata"), ("managedFields",))
        _drop(item.get("status"), ("containerStatuses", "initContainerStatuses", "images"))
    return item


def _drop(section: Any, names: tuple[str, ...]) -> None:
    if isinstance(section, dict):
        for name in names:
            section.pop(name, None)


def json_line(source: Source, steps: Steps) -> int:
    """The line of a value, or of its nearest ancestor that the text has. The first step picks the top-level value."""
    offset = 0
    children = dict[str | int, msgspec.Raw](enumerate(_split_values(source.data)))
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
        inner = _decode_children(value)
    except msgspec.ValidationError:
        return {}
    return dict(inner.items() if isinstance(inner, dict) else enumerate(inner))
