"""Delimited text as people save it: any usual separator, a title above the header, empty rows, decimal commas."""

import csv
import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from sim.inputs.files.dates import parse_date
from sim.inputs.files.streams import Stream
from sim.model.errors import InputError
from sim.model.units import MIB, SECOND

CALENDAR_MS = 10**12
"""September 2001. A smaller time counts from the start of its trace, and not from 1970."""

_SEPARATORS = ",;\t|"
_LINES_SEARCHED = 30
_NUMBER = re.compile(r"[+-]?([0-9]{1,19}(\.[0-9]{0,30})?|\.[0-9]{1,30})([eE](-[0-9]{1,2}|\+?[01]?[0-9]))?")
_COULD_BE_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")
_POINT_FOR_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}\.[0-9]{3}")
_SURELY_DECIMAL = r"(^|[;\t|])(0MARK[0-9]+|[0-9]+MARK([0-9]{1,2}|[0-9]{4,}))(?=[;\t|\r\n]|$)"
_DECIMAL_COMMA = re.compile(_SURELY_DECIMAL.replace("MARK", ","), re.MULTILINE)
_DECIMAL_POINT = re.compile(_SURELY_DECIMAL.replace("MARK", r"\."), re.MULTILINE)
_TOTAL = re.compile(r"(Grand [Tt]otal|Totals?|TOTALS?):?")
_COMPACT_DATE = re.compile(r"(19|20)[0-9]{10}([0-9]{2}(\.[0-9]+)?)?")
"""Such as 20260115090000. As a count from 1970, it would be centuries away."""
_ABSENT = frozenset({"", "null", "none", "<none>", "nan", "na", "n/a"})
_UNKNOWN = frozenset({"nan", "na", "n/a"})
"""These say that an amount is not known, and not that there is none."""
_LATEST_MS = 10**13
_LONGEST_LINE = MIB


@dataclass(frozen=True)
class Layout:
    """Where the rows of a table begin, what separates its cells, and the names of its columns."""

    lines_before: int
    """The number of lines above the first row."""
    separator: str
    columns: list[str]


@dataclass(slots=True)
class Row:
    """One row of a table, with its cells by the name of their column."""

    stream: Stream
    line: int
    cells: dict[str, str]
    decimal_commas: bool
    """Whether some number in the file shows that its commas mark decimals."""
    doubtful_points: bool
    """Whether the file's points could mark thousands."""

    def error(self, column: str, cause: str) -> InputError:
        return self.stream.error(f"{column}: {cause}", self.line)

    def has(self, column: str) -> bool:
        return self.cells.get(column, "").lower() not in _ABSENT

    def refuse_unknown(self, column: str) -> None:
        """A pod whose request is not known would fit on any node if it were read as 0."""
        if self.cells.get(column, "").lower() in _UNKNOWN:
            raise self.error(column, f"{self.cells[column]} is not an amount: write the request, or 0 if there is none")

    def check_request(self, column: str) -> None:
        """Refuses a request that is not known, and warns that an empty one is read as 0."""
        self.refuse_unknown(column)
        if not self.has(column):
            self.stream.notes.warnings.add(f"{self.stream.name}: an empty {column} is read as 0", f"line {self.line}")

    def text(self, column: str) -> str:
        if not self.cells.get(column):
            raise self.error(column, "is empty")
        return self.cells[column]

    def is_number(self, column: str) -> bool:
        return bool(_NUMBER.fullmatch(self.cells[column].replace(",", ".")))

    def number(self, column: str, least: float = 0) -> float | None:
        """The number in a cell, or None if the cell is empty or the column is missing."""
        if not self.has(column):
            return None
        text = self.cells[column]
        if self.doubtful_points and _POINT_FOR_THOUSANDS.fullmatch(text):
            raise self.error(column, f"the point in {text} could mark decimals or thousands: write it without one")
        if "," in text and not self.decimal_commas and _COULD_BE_THOUSANDS.fullmatch(text):
            raise self.error(column, f"the comma in {text} could mark decimals or thousands: write it without one")
        if not _NUMBER.fullmatch(text := text.replace(",", ".")):
            raise self.error(column, "is not a plain number")
        if float(text) < least:
            raise self.error(column, f"must be at least {least:g}")
        return float(text)

    def whole(self, column: str) -> int:
        text = self.text(column)
        if text.isascii() and text.isdigit() and len(text) < 20:
            return int(text)
        number = self.number(column)
        if number is None or number % 1:
            raise self.error(column, "is not a whole number")
        return int(number)

    def time_ms(self, column: str, unit_ms: float | None = None) -> int | None:
        """Reads a date or a number. A number with no unit is seconds, unless it is so large that it must be finer."""
        if not self.has(column):
            return None
        if not self.is_number(column) or (unit_ms is None and _COMPACT_DATE.fullmatch(self.cells[column])):
            return self._date_ms(column)
        number = self.number(column, least=-CALENDAR_MS) or 0
        if unit_ms is None:
            unit_ms = next((unit for unit in (1e-6, 1e-3, 1) if number * unit >= CALENDAR_MS), SECOND)
        if abs(number * unit_ms) > _LATEST_MS:
            raise self.error(column, "is too far off to be a time; write a date as 2026-01-31 09:00")
        return round(number * unit_ms)

    def _date_ms(self, column: str) -> int:
        try:
            return parse_date(self.cells[column])
        except ValueError as error:
            raise self.error(column, str(error)) from None


def column_name(cell: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", cell.lower()))


def find_header(stream: Stream, suits: Callable[[list[str]], bool]) -> Layout | None:
    """The layout under the first line near the top whose column names `suits` accepts."""
    for index, separator, cells in _split_lines(stream):
        if suits(columns := [column_name(cell) for cell in cells]):
            return Layout(index + 1, separator, columns)
    return None


def find_first_row(stream: Stream, suits: Callable[[list[str]], bool]) -> Layout | None:
    """The layout of a file with no header. Its columns are named "column 1", "column 2" and so on.

    Only a title is skipped. A damaged row above the first that `suits` accepts is read, and so refused with its line.
    """
    for index, separator, cells in _split_lines(stream):
        if suits(cells):
            above = enumerate(_first_lines(stream)[:index])
            first = next((number for number, line in above if _seems_a_row(line, separator)), index)
            return Layout(first, separator, [f"column {number + 1}" for number in range(len(cells))])
    return None


def _seems_a_row(line: str, separator: str) -> bool:
    """A title or a header has words, and at most one cell that is a number."""
    cells = [cell for raw in line.split(separator) if (cell := raw.strip(' "'))]
    numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)
    return numbers > 1 or numbers == len(cells) == 1


def _first_lines(stream: Stream) -> list[str]:
    return re.split(r"\r\n?|\n", stream.head, maxsplit=_LINES_SEARCHED)[:_LINES_SEARCHED]


def _split_lines(stream: Stream) -> Iterator[tuple[int, str, list[str]]]:
    for index, line in enumerate(_first_lines(stream)):
        for separator in (separator for separator in _SEPARATORS if separator in line):
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            yield index, separator, [cell.strip() for cell in cells]


def rows(stream: Stream, layout: Layout) -> Iterator[Row]:
    columns = layout.columns
    lines = itertools.islice(_short_lines(stream), layout.lines_before, None)
    if twice := [name for name in columns if name and columns.count(name) > 1]:
        raise stream.error(f"two columns are named {twice[0]}", layout.lines_before)
    reader = csv.reader(lines, delimiter=layout.separator, skipinitialspace=True)
    width = max(index for index, name in enumerate(columns) if name) + 1
    decimal_commas = layout.separator != "," and bool(_DECIMAL_COMMA.search(stream.head))
    # Spreadsheets save with semicolons in the countries that write 1.200 for 1200.
    doubtful_points = decimal_commas or (layout.separator == ";" and not _DECIMAL_POINT.search(stream.head))
    try:
        for raw in reader:
            cells, line = [cell.strip() for cell in raw], layout.lines_before + reader.line_num
            if not any(cells) or _is_header(cells, columns):
                continue
            if _TOTAL.fullmatch(cells[0]):
                stream.notes.warnings.add("skipped a row of totals", f"{stream.name}:{line}")
                continue
            if len(cells) < width or any(cells[len(columns) :]):
                raise stream.error(f"the row has {len(cells)} cells, and should have {len(columns)}", line)
            named = dict(zip(columns, cells, strict=False))
            named.pop("", None)  # or a column with no name would answer for each one that is missing
            yield Row(stream, line, named, decimal_commas, doubtful_points)
    except csv.Error as error:
        raise stream.error(f"not valid CSV: {error}", layout.lines_before + reader.line_num) from None


def _short_lines(stream: Stream) -> Iterator[str]:
    """The csv module limits the length of a cell, but not the number of cells."""
    for number, line in enumerate(stream.lines(), start=1):
        if len(line) > _LONGEST_LINE:
            raise stream.error("the line is longer than 1 MiB, which is too long for a row of a table", number)
        yield line


def _is_header(cells: list[str], columns: list[str]) -> bool:
    """Joined files repeat their header. The first letter rules out most rows cheaply."""
    return cells[0].lstrip("\ufeff")[:1].lower() == columns[0][:1] and list(map(column_name, cells)) == columns
