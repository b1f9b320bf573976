"""What an import gives back, and how it writes files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from sim.inputs.diagnostics import Diagnostics
from sim.inputs.files.yaml_text import dump_yaml
from sim.store.files import write_whole


@dataclass(frozen=True)
class Imported:
    """The result of an import: its figures, its messages and the files that it wrote."""

    figures: dict[str, Any]
    notes: Diagnostics
    written: list[Path]


def write_object(path: Path, kind: str, spec: dict[str, Any], annotations: dict[str, str] | None = None) -> None:
    name = path.name.partition(".")[0] or "imported"
    metadata = {"name": name, "annotations": annotations} if annotations else {"name": name}
    document = {"apiVersion": "karpsim/v1", "kind": kind, "metadata": metadata, "spec": spec}
    write_whole(path, msgspec.json.encode(document) if path.suffix == ".json" else dump_yaml(document, compact=True))
