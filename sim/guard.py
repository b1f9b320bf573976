"""Keeps a command from writing over a file that it reads, even one that only a Scenario names."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import Literal

from sim.model.errors import InputError

Use = Literal["read", "write"]

_USES = ContextVar[dict[tuple[int, int], Use]]("uses")
"""By device and inode, so that a link is the same file."""


@contextlib.contextmanager
def inputs_guarded() -> Iterator[None]:
    token = _USES.set({})
    try:
        yield
    finally:
        _USES.reset(token)


def declare(path: Path, use: Use) -> None:
    """Within `inputs_guarded`, a file may be read or written, but not both, in either order."""
    try:
        status = path.stat()
    except OSError:  # what is not there cannot be lost
        return
    first_use = _USES.get({}).setdefault((status.st_dev, status.st_ino), use)
    if first_use != use:
        raise InputError("is an input, and will not be overwritten", str(path))
