"""Writes to the terminal. All output passes through here, so that no name in an input acts as an escape sequence."""

import io
import json
import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TextIO

import typer

from sim.model.errors import InputError
from sim.model.text import printable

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
        print(printable(text), file=sys.stderr, flush=True)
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
    from rich.console import Console
    from rich.text import Text

    lines = Text(printable(text)).wrap(Console(), max(20, width - len(lead)))
    return [(" " * len(lead) if number else lead) + line.plain.rstrip() for number, line in enumerate(lines)]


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


def incomplete(signs: Iterable[str]) -> Iterator[str]:
    """The lines that go under a verdict which rests on only a part of its input."""
    for sign in signs:
        yield from paragraph(sign, "Incomplete input: ")


def left_out(total: int, shown: int) -> list[str]:
    """The last line of a list that was cut short, if it was."""
    return [f"  and {total - shown:,} more, which --json lists"] if total > shown else []


def table(header: Sequence[str], rows: Iterable[Sequence[object]], indent: str = "") -> Iterator[Line]:
    """Columns are never cut or wrapped, and those of figures align right. Nothing at all if there are no rows."""
    cells = [[printable("-" if cell is None else str(cell)) for cell in row] for row in rows]
    if not cells:
        return
    from rich.cells import cell_len  # Rich is slow to load, and most commands print no table
    from rich.console import Console
    from rich.table import Table

    grid = Table(box=None, pad_edge=False)
    for title, column in zip(header, zip(*cells, strict=True), strict=True):
        width = max(map(cell_len, (printable(title), *column)))  # Rich is slow to measure a long table itself
        is_figures = all(map(_FIGURE.fullmatch, column))
        grid.add_column(printable(title), justify="right" if is_figures else "left", width=width, no_wrap=True)
    for row in cells:
        grid.add_row(*row)
    console = Console(width=sys.maxsize, height=sys.maxsize, markup=False, emoji=False, highlight=False)
    drawn = console.render_lines(grid, console.options.update(height=None), pad=False)
    first, *rest = ((indent + "".join(segment.text for segment in line)).rstrip() for line in drawn)
    yield Styled(first)
    yield from rest


def _abandon(stream: TextIO) -> None:
    """Otherwise Python would try the stream again on exit, and fail."""
    with Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


def _rendered(line: Line, coloured: bool) -> str:
    if isinstance(line, str):
        return printable(line)
    return typer.style(printable(line.text), fg=line.colour, bold=True) if coloured else printable(line.text)
