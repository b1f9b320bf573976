"""What a report is made of. Every string here is plain text: the templates do all escaping."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

Tone = Literal["good", "warn", "bad", "plain"]

_MOST_ROWS_IN_HTML = 1000
_MOST_ROWS_IN_MARKDOWN = 12


@dataclass(frozen=True)
class Text:
    """A paragraph. A quiet one is a side note."""

    text: str
    quiet: bool = False


@dataclass(frozen=True)
class Bullets:
    """A titled list."""

    title: str
    items: Sequence[str]


@dataclass(frozen=True)
class Code:
    """A block of commands or other preformatted text."""

    text: str
    title: str = ""


@dataclass(frozen=True)
class Card:
    """A verdict or a finding."""

    tone: Tone
    badge: str
    title: str
    text: str
    details: dict[str, str] = field(default_factory=dict)
    large: bool = False


@dataclass(frozen=True)
class Table:
    """A table whose cells are already formatted."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    figures: Sequence[int] = ()
    """The columns that align right."""
    title: str = ""
    most_in_markdown: int | None = None
    """Markdown cannot scroll or filter a table, so it shows only the first rows of a long one."""


@dataclass(frozen=True)
class Tiles:
    """A few figures in large type, by label."""

    values: dict[str, str]


@dataclass(frozen=True)
class Picture:
    """A chart as a PNG, with its title and caption."""

    name: str
    """Unique in its page, and safe in a file's name."""
    title: str
    caption: str
    png: bytes
    narrow_png: bytes = b""
    """The same chart drawn for a phone. Without one, the reader scrolls sideways."""


@dataclass(frozen=True)
class Columns:
    """Blocks that stand side by side where there is room. Their cards fold away all details but the first."""

    left: Sequence["Block"]
    right: Sequence["Block"]


Block = Text | Bullets | Code | Card | Table | Tiles | Picture | Columns


@dataclass(frozen=True)
class Section:
    """A titled part of a page."""

    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Page:
    """A whole report, ready to be written as HTML or Markdown."""

    title: str
    lead: Sequence[Block]
    """What comes before the list of sections."""
    sections: Sequence[Section]

    @property
    def pictures(self) -> list[Picture]:
        blocks = [*self.lead, *(block for section in self.sections for block in section.blocks)]
        blocks += [inner for block in blocks if isinstance(block, Columns) for inner in (*block.left, *block.right)]
        return [block for block in blocks if isinstance(block, Picture)]


def bullets(title: str, items: Iterable[str], most: int = 20) -> list[Block]:
    """Nothing at all if there are no items."""
    every = list(items)
    return [Bullets(title, every[:most]), *_left_out(len(every), most)] if every else []


def table(
    header: Sequence[str], rows: Iterable[Sequence[str]], figures: Sequence[int] = (), title: str = "", most: int = 20
) -> list[Block]:
    """Nothing at all if there are no rows."""
    every = list(rows)
    return [Table(header, every[:most], figures, title), *_left_out(len(every), most)] if every else []


def long_table(
    header: Sequence[str], rows: Sequence[Sequence[str]], figures: Sequence[int] = (), title: str = ""
) -> list[Block]:
    """A table in which to look things up, with the rows that matter most first. Nothing at all if it has none."""
    whole = Table(header, rows[:_MOST_ROWS_IN_HTML], figures, title, _MOST_ROWS_IN_MARKDOWN)
    return [whole, *_left_out(len(rows), _MOST_ROWS_IN_HTML)] if rows else []


def _left_out(total: int, shown: int) -> list[Block]:
    return [Text(f"The first {shown:,} of {total:,} are shown.", quiet=True)] if total > shown else []
