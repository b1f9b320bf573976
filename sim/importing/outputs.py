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
    figures: dict[str, Any]
    notes: Diagnostics
    written: list[Path]


def write_object(path: Path, kind: str, spec: dict[str, Any]) -> None:
    name = path.name.partition(".")[0] or "imported"
    document = {"apiVersion": "karpsim/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}
    write_whole(path, msgspec.json.encode(document) if path.suffix == ".json" else dump_yaml(document, compact=True))
