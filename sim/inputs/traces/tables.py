"""Delimited text as people save it: any usual separator, a title above the header, empty rows, decimal commas."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from sim.inputs.files.sources import Source
from sim.model.errors import InputError

_SEPARATORS = ",;\t|"
_HEAD_BYTES = 8192
_NUMBER = re.compile(r"[+-]?([0-9]{1,15}(\.[0-9]{0,30})?|\.[0-9]{1,30})([eE](-[0-9]{1,2}|\+?0?[0-9]))?")
_COULD_BE_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")


@dataclass(frozen=True)
class Header:
    line: int
    separator: str
    columns: list[str]


@dataclass(frozen=True)
class Row:
    source: Source
    line: int
    cells: dict[str, str]

    def error(self, column: str, cause: str) -> InputError:
        return self.source.error(f"{column}: {cause}", self.line)

    def text(self, column: str) -> str:
        if not self.cells.get(column):
            raise self.error(column, "is empty")
        return self.cells[column]

    def number(self, column: str, least: float = 0) -> float | None:
        """None for an empty cell or a missing column."""
        text = self.cells.get(column)
        if not text:
            return None
        if _COULD_BE_THOUSANDS.fullmatch(text):
            raise self.error(column, f"the comma in {text} could mark decimals or thousands: write it without one")
        if not _NUMBER.fullmatch(text := text.replace(",", ".")):
            raise self.error(column, "is not a plain number")
        if float(text) < least:
            raise self.error(column, f"must be at least {least:g}")
        return float(text)


def find_header(source: Source, wanted: Collection[str]) -> Header | None:
    """The first line near the top that has all these columns."""
    for index, line in enumerate(source.data[:_HEAD_BYTES].splitlines()):
        for separator in (separator for separator in _SEPARATORS if separator.encode() in line):
            columns = [_column(cell) for cell in line.decode(errors="replace").split(separator)]
            if all(name in columns for name in wanted):
                return Header(index + 1, separator, columns)
    return None


def _column(cell: str) -> str:
    return "_".join(cell.strip().strip('"').lower().replace("-", " ").split())


def rows(source: Source, header: Header) -> Iterator[Row]:
    lines = io.TextIOWrapper(io.BytesIO(source.data), "utf-8", newline="")
    for _ in range(header.line):
        next(lines)
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True)
    width = max(index for index, name in enumerate(header.columns) if name) + 1
    try:
        for raw in reader:
            cells, line = [cell.strip() for cell in raw], header.line + reader.line_num
            if not any(cells) or _column(cells[0]) == header.columns[0] != "":  # joined files repeat their header
                continue
            if len(cells) < width or any(cells[len(header.columns) :]):
                raise source.error(f"the row has {len(cells)} cells, and the header {len(header.columns)}", line)
            yield Row(source, line, dict(zip(header.columns, cells, strict=False)))
    except csv.Error as error:
        raise source.error(f"not valid CSV: {error}", header.line + reader.line_num) from None
