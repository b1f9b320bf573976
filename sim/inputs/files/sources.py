"""The whole text of a file, and how to name a place in it."""

from dataclasses import dataclass, field
from pathlib import Path

from sim.inputs.diagnostics import Diagnostics
from sim.inputs.limits import VALUES
from sim.model.errors import InputError

STDIN = "-"

Steps = tuple[str | int, ...]
"""The keys and indexes that lead to a value."""


@dataclass(frozen=True, eq=False)
class Source:
    """The text of an input file, with its name and the diagnostics to which its readers add."""

    name: str
    notes: Diagnostics
    data: bytes = field(default=b"", repr=False)
    """The text in UTF-8. It is empty for an input that did not come from a file."""
    folder: Path = Path()
    """The folder from which its relative paths start."""
    lines_before: int = 0
    """The number of lines above this text, if it is only a part of a file."""

    def error(self, cause: str, line: int | None = None) -> InputError:
        return InputError(cause, self.name, line and line + self.lines_before)

    def check_size(self, marks: tuple[bytes, ...]) -> None:
        """Refuses text whose values would not fit in memory."""
        if len(self.data) > VALUES.most and self.count(marks) > VALUES.most:
            raise self.error(VALUES.exceeded)

    def count(self, marks: tuple[bytes, ...]) -> int:
        """Estimates the number of values from the marks that come before them."""
        return sum(map(self.data.count, marks))

    def line_at(self, offset: int) -> int:
        return self.data.count(b"\n", 0, offset) + 1


def exists(path: Path) -> bool:
    try:
        return path.exists()
    except OSError:  # a name that is too long, or a folder that is closed to us
        return False
