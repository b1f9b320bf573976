"""Reads a file that may be zipped, in any usual encoding: its first lines, a line at a time, or all of it."""

import contextlib
import gzip
import io
import itertools
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import IO, cast

from sim import guard
from sim.inputs.diagnostics import Diagnostics
from sim.inputs.files.sources import STDIN, Source
from sim.inputs.limits import FILE_MIB, ZIP_RATIO
from sim.model.errors import InputError
from sim.model.units import MIB

_GZIP = b"\x1f\x8b"
_HEAD_BYTES = 65536
_EXAMINED_MIB = 8
"""How much of a file its encoding is told from. A later byte that does not fit it is refused with its line."""
_HARMLESS_BYTES = 16 * MIB
"""A file that unzips to less than this is quick to read, however well it was zipped."""
_WINDOWS = "cp1252"
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", _WINDOWS)
"""A manifest or a table has too few accented letters to tell one legacy code page from another."""
_UNDECODED = re.compile("[\\udc80-\\udcff]|^ï»¿")
"""What is left in the text of bytes that do not fit its encoding, so that their line can be named."""
_NOT_TEXT = "this is not text that is all in UTF-8, UTF-16 or Windows-1252; save it as UTF-8"
SUFFIXES = (".yaml", ".yml", ".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".gz", ".sktrace")
"""The endings of the files that are read from a folder."""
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
    """An input file or pipe, which can be read any number of times."""

    def __init__(self, path: Path, notes: Diagnostics) -> None:
        self.name = "<stdin>" if str(path) == STDIN else str(path)
        self.path = path
        self.notes = notes
        guard.declare(Path("/dev/stdin") if str(path) == STDIN else path, "read")
        drained = _DRAINED.get({})
        if path not in drained:
            drained[path] = self._drain_pipe()
        self._piped = drained[path]
        start = b"".join(itertools.islice(self._blocks(), _EXAMINED_MIB))
        self._encoding = _encoding_of(start)
        self.raw_head = start[:_HEAD_BYTES]
        self.head = self.raw_head.decode(self._encoding or "utf-8", "replace")
        """The start of the text, which is enough to recognise its format."""

    def error(self, cause: str, line: int | None = None) -> InputError:
        return InputError(cause, self.name, line)

    def lines(self) -> Iterator[str]:
        """Only one line is in memory at a time, so the file may be of any length."""
        most = FILE_MIB.most * MIB
        for _ in self._blocks():  # refuses a zip bomb before any time is spent on its lines
            pass
        with self._opened() as file, self._decoding(file, newline=None) as text:
            for number, line in enumerate(iter(lambda: text.readline(most), ""), start=1):
                if len(line) == most:
                    raise self.error(FILE_MIB.exceeded, number)
                if not line.isascii() and _UNDECODED.search(line):
                    raise self.error(_NOT_TEXT, number)
                yield line

    def content(self) -> bytes:
        return self._bounded(self._blocks())

    def source(self) -> Source:
        """The whole text, as UTF-8."""
        converted = io.BytesIO()
        with self._decoding(io.BytesIO(self.content()), newline="") as text:
            while part := text.read(MIB):
                if not part.isascii() and (bad := _UNDECODED.search(part)):
                    lines_above = converted.getvalue().count(b"\n") + part.count("\n", 0, bad.start())
                    raise self.error(_NOT_TEXT, lines_above + 1)
                converted.write(part.encode())
        return Source(self.name, self.notes, converted.getvalue(), self.path.parent)

    @contextlib.contextmanager
    def _decoding(self, file: IO[bytes], newline: str | None) -> Iterator[IO[str]]:
        if self._encoding is None:
            raise self.error(_NOT_TEXT)
        if self._encoding == _WINDOWS:
            self.notes.assumptions.add("files that are not UTF-8 are read as Windows-1252", self.name)
        try:
            with io.TextIOWrapper(file, self._encoding, "surrogateescape", newline) as text:
                yield text
        except UnicodeError:
            raise self.error(_NOT_TEXT) from None

    def _drain_pipe(self) -> bytes | None:
        """The content of a pipe, which can be read only once, or None for a file."""
        with self._explaining():
            if str(self.path) == STDIN:
                return self._bounded(_blocks_of(sys.stdin.buffer))
            if self.path.is_file():
                return None
            with self.path.open("rb") as file:
                return self._bounded(_blocks_of(file))

    def _blocks(self) -> Iterator[bytes]:
        """The unzipped content. A zip bomb is refused as soon as it shows, whichever gzip member holds it."""
        ratio = ZIP_RATIO.most
        with self._explaining(), self._raw() as raw:
            file = _unzipped(raw)
            for block in _blocks_of(file):
                if file.tell() > max(_HARMLESS_BYTES, ratio * raw.tell()):
                    raise self.error(ZIP_RATIO.exceeded)
                yield block

    def _raw(self) -> IO[bytes]:
        return self.path.open("rb") if self._piped is None else io.BytesIO(self._piped)

    @contextlib.contextmanager
    def _opened(self) -> Iterator[IO[bytes]]:
        with self._explaining(), self._raw() as raw:
            yield _unzipped(raw)

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise self.error("the gzip data is damaged or cut short") from None
        except OSError as error:
            raise self.error(f"cannot be read: {error.strerror}") from None

    def _bounded(self, blocks: Iterable[bytes]) -> bytes:
        content, most = io.BytesIO(), FILE_MIB.most * MIB
        for block in blocks:
            content.write(block)
            if content.tell() > most:
                raise self.error(FILE_MIB.exceeded)
        return content.getvalue()


def _unzipped(raw: IO[bytes]) -> IO[bytes]:
    is_zipped = raw.read(len(_GZIP)) == _GZIP
    raw.seek(0)
    return cast(IO[bytes], gzip.GzipFile(fileobj=raw)) if is_zipped else raw


def _blocks_of(file: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: file.read(MIB), b"")


def _encoding_of(start: bytes) -> str | None:
    """None if the bytes are not text."""
    import chardet  # it is slow to load, and --help does not need it

    found = chardet.detect(
        start, max_bytes=len(start) + 1, include_encodings=_ENCODINGS, no_match_encoding=None, compat_names=False
    )
    return "utf-8" if found["encoding"] == "ascii" else found["encoding"]  # the rest of the file may not be ASCII
