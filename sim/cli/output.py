"""All that reaches the terminal goes through here, so that no name in an input can pose as an escape sequence."""

import io
import json
import os
import re
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TextIO

import typer

from sim.model.errors import InputError

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_FIGURE = re.compile(r"-|\$?[0-9][0-9,.]*")


class Styled(NamedTuple):
    """A line that is bold, and perhaps coloured, on a terminal."""

    text: str
    colour: str | None = None


Line = str | Styled


def tolerate_any_locale(*streams: TextIO) -> None:
    for stream in streams:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def plain(text: str) -> str:
    """With control characters spelled out."""
    return text if text.isprintable() else _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def say(lines: Iterable[Line]) -> None:
    """Print lines as they come."""
    coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    write(f"{_rendered(line, coloured)}\n" for line in lines)


def say_json(document: object) -> None:
    write([json.dumps(document, indent=2), "\n"])


def write(pieces: Iterable[str]) -> None:
    """Print text as it is. When the reader leaves, as `head` does, stop; the command keeps its exit status."""
    try:
        sys.stdout.writelines(pieces)
        sys.stdout.flush()
    except OSError as error:
        _abandon(sys.stdout)
        if not isinstance(error, BrokenPipeError):
            raise InputError(f"cannot be written: {error.strerror}", "standard output") from None


def remark(text: str) -> None:
    """One line on standard error."""
    try:
        print(plain(text), file=sys.stderr, flush=True)
    except OSError:
        _abandon(sys.stderr)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        remark(f"warning: {warning}")


def paragraph(text: str, lead: str = "  ") -> list[str]:
    """Wrapped under its `lead` on a terminal. In a pipe it is one line, so that grep finds it."""
    if not sys.stdout.isatty():
        return [lead + text]
    width = max(40, shutil.get_terminal_size().columns - 1)
    wrapper = textwrap.TextWrapper(
        width, initial_indent=lead, subsequent_indent=" " * len(lead), break_long_words=False, break_on_hyphens=False
    )
    return wrapper.wrap(plain(text))


def labelled(facts: Iterable[tuple[str, str]], width: int, indent: str = "") -> Iterator[str]:
    """Each text beside its label, in a column of that width."""
    for label, text in facts:
        yield from paragraph(text, indent + label.ljust(width))


def section(title: str, lines: Iterable[Line]) -> list[Line]:
    """Nothing at all if there are no lines."""
    body = list(lines)
    return ["", Styled(title), *body] if body else []


def bullets(items: Iterable[str]) -> Iterator[str]:
    for item in items:
        yield from paragraph(item, "  - ")


def left_out(total: int, shown: int) -> list[str]:
    """The last line of a list that was cut short, if it was."""
    return [f"  and {total - shown:,} more, which --json lists"] if total > shown else []


def table(header: Sequence[str], rows: Iterable[Sequence[object]], indent: str = "") -> Iterator[Line]:
    """Columns are never cut or wrapped, and those of figures align right. Nothing at all if there are no rows."""
    cells = [[plain("-" if cell is None else str(cell)) for cell in row] for row in rows]
    if not cells:
        return
    columns = list(zip(*cells, strict=True))
    widths = [max(map(len, (title, *column))) for title, column in zip(header, columns, strict=True)]
    aligns = [str.rjust if all(map(_FIGURE.fullmatch, column)) else str.ljust for column in columns]

    def line(row: Sequence[str]) -> str:
        padded = (align(cell, width) for cell, align, width in zip(row, aligns, widths, strict=True))
        return (indent + "  ".join(padded)).rstrip()

    yield Styled(line(header))
    yield from map(line, cells)


def _abandon(stream: TextIO) -> None:
    """Otherwise Python would try the stream again on exit, and fail."""
    with Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


def _rendered(line: Line, coloured: bool) -> str:
    if isinstance(line, str):
        return plain(line)
    return typer.style(plain(line.text), fg=line.colour, bold=True) if coloured else plain(line.text)
