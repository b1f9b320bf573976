"""The whole text of a file, and how to name a place in it."""

from dataclasses import dataclass, field
from pathlib import Path

from sim.inputs.diagnostics import Diagnostics
from sim.model.errors import InputError

STDIN = "-"

Steps = tuple[str | int, ...]
"""The keys and indexes that lead to a value."""


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    notes: Diagnostics
    data: bytes = field(default=b"", repr=False)
    """UTF-8. Empty for what did not come from a file."""
    folder: Path = Path()
    """What its relative paths start from."""
    lines_before: int = 0
    """For a part of a file."""

    def error(self, cause: str, line: int | None = None) -> InputError:
        return InputError(cause, self.name, line and line + self.lines_before)

    def line_at(self, offset: int) -> int:
        return self.data.count(b"\n", 0, offset) + 1


def exists(path: Path) -> bool:
    try:
        return path.exists()
    except OSError:  # a name that is too long, or a folder that is closed to us
        return False
