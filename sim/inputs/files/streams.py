"""A file, however it was zipped or encoded: its first lines, a line at a time, or whole."""

import codecs
import contextlib
import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import IO, cast

from sim import guard
from sim.inputs.diagnostics import Diagnostics
from sim.inputs.files.sources import STDIN, Source
from sim.inputs.limits import FILE_MIB
from sim.model.errors import InputError
from sim.model.units import MIB

_GZIP = b"\x1f\x8b"
_UTF16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_HEAD_BYTES = 65536
_BOMB_SAMPLE_BYTES = 16384
_BOMB_RATIO = 200
"""Real logs unzip to a few dozen times their size."""
_NOT_TEXT = "not text in UTF-8 or UTF-16; save it as UTF-8"
_SUFFIXES = (".yaml", ".yml", ".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".gz", ".sktrace")
_DRAINED = ContextVar[dict[Path, bytes | None]]("drained")


@contextlib.contextmanager
def rereadable() -> Iterator[None]:
    """Within this, standard input and other pipes give the same content each time that they are read."""
    token = _DRAINED.set(_DRAINED.get({}))
    try:
        yield
    finally:
        _DRAINED.reset(token)


class Stream:
    def __init__(self, path: Path, notes: Diagnostics) -> None:
        self.name = "<stdin>" if str(path) == STDIN else str(path)
        self.path = path
        self.notes = notes
        guard.declare(Path("/dev/stdin") if str(path) == STDIN else path, "read")
        drained = _DRAINED.get({})
        if path not in drained:
            drained[path] = self._drain_pipe()
        self._piped = drained[path]
        with self._opened() as file:
            self.raw_head = file.read(_HEAD_BYTES)
        self._refuse_bomb()
        self._encoding = "utf-16" if self.raw_head.startswith(_UTF16) else "utf-8-sig"
        self.head = self.raw_head.decode(self._encoding, "replace")
        """Enough of the text to recognise its format by."""

    def error(self, cause: str, line: int | None = None) -> InputError:
        return InputError(cause, self.name, line)

    def lines(self) -> Iterator[str]:
        """Only one is in memory at a time, so the file may be of any length."""
        most = FILE_MIB.most * MIB
        with self._opened() as file, io.TextIOWrapper(file, self._encoding) as text:
            try:
                while line := text.readline(most):
                    if len(line) == most:
                        raise self.error(FILE_MIB.exceeded)
                    yield line
            except UnicodeError:
                raise self.error(_NOT_TEXT) from None

    def content(self) -> bytes:
        with self._opened() as file:
            return self._bounded(file)

    def source(self) -> Source:
        data = self.content()
        try:
            if data.startswith(_UTF16) or not data.isascii():
                data = data.decode(self._encoding).encode()
        except UnicodeDecodeError as error:
            raise self.error(_NOT_TEXT, data.count(b"\n", 0, error.start) + 1) from None
        return Source(self.name, self.notes, data, self.path.parent)

    def _drain_pipe(self) -> bytes | None:
        """The content of a pipe, which can be read only once. None for a file."""
        with self._explaining():
            if str(self.path) == STDIN:
                return self._bounded(sys.stdin.buffer)
            if self.path.is_file():
                return None
            with self.path.open("rb") as file:
                return self._bounded(file)

    def _refuse_bomb(self) -> None:
        """A file that is zipped implausibly well is measured first, as reading it by lines could take hours."""
        with self._explaining(), self._raw() as file:
            start = file.read(_BOMB_SAMPLE_BYTES)
            unzipped = zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(start) if start.startswith(_GZIP) else b""
        if len(unzipped) > _BOMB_RATIO * _BOMB_SAMPLE_BYTES:
            with self._opened() as file:
                if file.seek(FILE_MIB.most * MIB + 1) > FILE_MIB.most * MIB:
                    raise self.error(FILE_MIB.exceeded)

    def _raw(self) -> IO[bytes]:
        return self.path.open("rb") if self._piped is None else io.BytesIO(self._piped)

    @contextlib.contextmanager
    def _opened(self) -> Iterator[IO[bytes]]:
        with self._explaining(), self._raw() as file:
            is_zipped = file.read(len(_GZIP)) == _GZIP
            file.seek(0)
            yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if is_zipped else file

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise self.error("the gzip data is damaged or cut short") from None
        except OSError as error:
            raise self.error(f"cannot be read: {error.strerror}") from None

    def _bounded(self, file: IO[bytes]) -> bytes:
        content, most = io.BytesIO(), FILE_MIB.most * MIB
        while block := file.read(MIB):
            content.write(block)
            if content.tell() > most:
                raise self.error(FILE_MIB.exceeded)
        return content.getvalue()


def files_in(folder: Path) -> list[Path]:
    """Those beneath it that could be inputs, in order of path."""
    found = (file for file in sorted(folder.rglob("*")) if file.suffix.lower() in _SUFFIXES and file.is_file())
    files = [file for file in found if not any(part.startswith(".") for part in file.relative_to(folder).parts)]
    if not files:
        raise InputError("the folder has no YAML, JSON or CSV file", str(folder))
    return files


def files_at(path: Path) -> list[Path]:
    """The file itself, or those in the folder."""
    return files_in(path) if str(path) != STDIN and path.is_dir() else [path]
