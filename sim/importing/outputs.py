"""What an import gives back, and how it writes files."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import msgspec
import yaml

from sim import guard
from sim.inputs.files.yaml_values import scalar
from sim.inputs.notes import Notes
from sim.model.errors import InputError


@dataclass(frozen=True)
class Imported:
    figures: dict[str, Any]
    notes: Notes
    written: list[Path]


@contextlib.contextmanager
def writing(path: Path) -> Iterator[BinaryIO]:
    """Through a file beside it, so that bad input leaves nothing half written."""
    if path.is_dir():
        raise InputError("is a folder: name a file to write", str(path))
    guard.declare(path, "write")
    unfinished = path.with_name(f".{path.name}.part")
    try:
        with unfinished.open("wb") as file:
            yield file
        unfinished.replace(path)
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}", str(path)) from None
    finally:
        with contextlib.suppress(OSError):
            unfinished.unlink()


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
    def ignore_aliases(self, data: object) -> bool:
        return True


def _is_ambiguous(text: str) -> bool:
    """Kubernetes reads more plain words as booleans and numbers than PyYAML does, such as y and 1e3."""
    return scalar(text) != text


_Dumper.add_representer(
    str, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", text, '"' * _is_ambiguous(text))
)


def write_object(path: Path, kind: str, spec: dict[str, Any]) -> None:
    name = path.name.partition(".")[0] or "imported"
    document = {"apiVersion": "karpsim/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}
    with writing(path) as file:
        if path.suffix == ".json":
            file.write(msgspec.json.encode(document))
        else:
            yaml.dump(document, file, _Dumper, sort_keys=False, default_flow_style=None, width=120, encoding="utf-8")
