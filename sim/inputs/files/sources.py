"""The content of a file, however it was zipped or encoded."""

import codecs
import gzip
import io
import sys
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from sim.inputs.limits import FILE_MIB
from sim.inputs.notes import Notes
from sim.model.errors import InputError
from sim.model.units import MIB

STDIN = "-"
_GZIP = b"\x1f\x8b"

Steps = tuple[str | int, ...]
"""The keys and indexes that lead to a value."""


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    notes: Notes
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


def read_source(path: Path, notes: Notes) -> Source:
    name = "<stdin>" if str(path) == STDIN else str(path)
    try:
        if str(path) == STDIN:
            data = _bounded(sys.stdin.buffer, name)
        else:
            with path.open("rb") as file:
                data = _bounded(file, name)
        if data.startswith(_GZIP):
            data = _bounded(gzip.GzipFile(fileobj=io.BytesIO(data)), name)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError("the gzip data is damaged or cut short", name) from None
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", name) from None
    return Source(name, notes, _as_utf8(data, name), path.parent)


def _bounded(file: BinaryIO | gzip.GzipFile, name: str) -> bytes:
    content, most = io.BytesIO(), FILE_MIB.most * MIB
    while block := file.read(MIB):
        content.write(block)
        if content.tell() > most:
            raise InputError(FILE_MIB.exceeded, name)
    return content.getvalue()


def _as_utf8(data: bytes, name: str) -> bytes:
    try:
        if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return data.decode("utf-16").encode()
        if not data.isascii():
            data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError("not text in UTF-8 or UTF-16; save it as UTF-8", name, line) from None
    return data.removeprefix(codecs.BOM_UTF8)
