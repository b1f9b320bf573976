"""A value in a document that knows where it is, so that every complaint names its file, line and field."""

import functools
import re
from collections.abc import Callable, Collection, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from sim.inputs.diagnostics import Diagnostics, suggestion
from sim.inputs.files.json_values import is_json, json_line
from sim.inputs.files.placeholders import unfilled
from sim.inputs.files.sources import Source, Steps, exists
from sim.inputs.files.yaml_lines import yaml_line
from sim.model.errors import InputError
from sim.model.units import DAY, SECOND, parse_amount, parse_duration
from sim.model.values import Labels, Resources

T = TypeVar("T")
Word = TypeVar("Word", bound=str)

INT32 = 2**31 - 1
_LONGEST_MS = 292 * 365 * DAY  # Go's longest duration
LARGEST_AMOUNT = 2**63 - 1
_QUICK_TO_SEARCH = 200_000
"""Finding a line means parsing again, which a mere warning is worth only in a file of fewer bytes than this."""
_NOT_A_MAPPING = "must be a mapping of names to values"
_TOO_LARGE = "is larger than any quantity that Kubernetes can hold"
_COUNT_OR_PERCENT = re.compile(r"([0-9]{1,9})(%?)")


class Origin(msgspec.Struct, frozen=True):
    """Where a document came from, and what has changed it since."""

    source: Source
    steps: Steps = ()
    """From the top of the source to the document."""
    subject: str = ""
    edits: tuple[tuple[Steps, "Field | str"], ...] = ()
    """Parts that were changed after reading, each with the patch or the `--set` that did it."""


class Field:
    """A value of a document, with its place. A missing field has the value None.

    Errors never quote a value, as it may be a misplaced secret.
    """

    __slots__ = ("origin", "steps", "value")

    def __init__(self, value: Any, origin: Origin, steps: Steps = ()) -> None:
        self.value = value
        self.origin = origin
        self.steps = steps

    @staticmethod
    def without_text(value: Any, name: str, notes: Diagnostics) -> "Field":
        """For a value whose text is not kept, so that a complaint has a name but no line."""
        return Field(value, Origin(Source(name, notes)))

    def __bool__(self) -> bool:
        return bool(self.value)

    def __getitem__(self, name: str) -> "Field":
        try:
            value = None if self.value is None else self.value.get(name)
        except AttributeError:
            raise self.error(_NOT_A_MAPPING) from None
        return Field(value, self.origin, self.steps + (name,))  # noqa: RUF005 - faster, on the hottest path

    def __iter__(self) -> Iterator["Field"]:
        if self.value is None:
            return iter(())
        if not isinstance(self.value, list):
            raise self.error("must be a list")
        return iter([Field(item, self.origin, (*self.steps, i)) for i, item in enumerate(self.value)])

    @property
    def given(self) -> bool:
        return self.value is not None

    @property
    def notes(self) -> Diagnostics:
        return self.origin.source.notes

    def mapping(self) -> dict[str, Any]:
        if self.value is not None and not isinstance(self.value, dict):
            raise self.error(_NOT_A_MAPPING)
        return self.value or {}

    def mappings(self) -> list[dict[str, Any]]:
        """The raw items of a list, for loops that run for every pod of a dump."""
        if type(self.value) is list and all([type(item) is dict for item in self.value]):  # noqa: C419 - it is faster
            return self.value
        return [] if self.value is None else [item.mapping() for item in self]

    def entries(self) -> list[tuple[str, "Field"]]:
        return [(name, self[name]) for name in self.mapping()]

    def holding(self, value: Any) -> "Field":
        """Another value in the same place, so that a complaint about it points here."""
        return Field(value, self.origin, self.steps)

    def required(self) -> "Field":
        if self.value in (None, "", []):
            raise self.error("is required")
        return self

    def only(self, *known: str) -> "Field":
        for name in self.mapping():
            if name not in known:
                raise self[name].unknown(known)
        return self

    # Scalars

    def text(self, default: str = "") -> str:
        if type(self.value) is str:
            return self.value or default
        if self.value is None:
            return default
        if isinstance(self.value, dict | list):
            raise self.error("must be text")
        if type(self.value) is not int and self._editor() is None:
            raise self.error("must be text: put it in quotes, or YAML reads it as a number or as true or false")
        return str(self.value).lower()

    def filled(self, default: str = "") -> str:
        """Text that decides where pods go, so that a placeholder will not do."""
        text = self.text(default)
        if ("{" in text or "<" in text or "__" in text) and (advice := unfilled(text)):
            raise self.error(advice)
        return text

    def texts(self) -> tuple[str, ...]:
        return tuple([item.filled() for item in self])

    def choice(self, words: Collection[Word], default: Word | None = None) -> Word:
        text = self.text(default or "")
        for word in words:
            if word == text:
                return word
        raise self.error(f"must be one of {', '.join(words)}{suggestion(text, words)}")

    def flag(self, default: bool = False) -> bool:
        if self.value is not None and not isinstance(self.value, bool):
            raise self.error("must be true or false")
        return default if self.value is None else self.value

    def integer(self, default: int = 0, least: int = 0, most: int = INT32) -> int:
        if self.value is None:
            return default
        if type(self.value) not in (int, float) or not least <= self.value <= most or self.value % 1:
            raise self.error(f"must be a whole number from {least:,} to {most:,}")
        return int(self.value)

    def count_or_percent(self, default: int | str = 0) -> int | str:
        match = _COUNT_OR_PERCENT.fullmatch(str(default if self.value is None else self.value))
        if not match:
            raise self.error("must be a count or a percentage, such as 3 or 25%")
        return f"{int(match[1])}%" if match[2] else int(match[1])

    def parsed(self, parse: Callable[[str], T]) -> T:
        """`parse` raises ValueError with a cause that does not quote the text."""
        try:
            return parse(str(self.required().value))
        except ValueError as error:
            raise self.error(str(error)) from None

    def duration_ms(self, default: int = 0) -> int:
        length_ms = default if self.value is None else self.parsed(parse_duration)
        if not 0 <= length_ms <= _LONGEST_MS:
            raise self.error("must be a duration from 0s to 292 years")
        return length_ms

    def epoch_ms(self) -> int:
        return self.parsed(parse_time)

    def time_ms(self, start_ms: int) -> int | None:
        """A timestamp, as a time in the run that starts at `start_ms`."""
        return self.epoch_ms() - start_ms if self.value else None

    def amount(self, resource: str, *, signed: bool = False) -> int:
        if type(self.value) in (int, float) and abs(self.value) > LARGEST_AMOUNT:  # too many digits to parse
            raise self.error(_TOO_LARGE)
        amount = self.parsed(functools.partial(parse_amount, resource))
        if amount < 0 and not signed:
            raise self.error("must not be negative")
        if abs(amount) > LARGEST_AMOUNT:
            raise self.error(_TOO_LARGE)
        return amount

    def resources(self, *, signed: bool = False) -> Resources:
        given = self.mapping().items()
        return Resources({name: self[name].amount(name, signed=signed) for name, text in given if text is not None})

    def labels(self) -> Labels:
        given = self.mapping().items()
        return Labels({name: v if type(v) is str and "{{" not in v else self[name].filled() for name, v in given})

    def existing_path(self) -> Path:
        """Relative to the file that names it."""
        path = (Path() if self.from_command_line else self.origin.source.folder) / self.required().filled()
        if not exists(path):
            raise self.error(f"there is no {path}")
        return path

    # Complaints

    @property
    def from_command_line(self) -> bool:
        return isinstance(self._editor(), str)

    def error(self, cause: str) -> InputError:
        advice = unfilled(self.value) if isinstance(self.value, str) else None
        return InputError(self._about(advice or cause), *self._place(thorough=True))

    def unknown(self, known: Collection[str]) -> InputError:
        hint = suggestion(str(self.steps[-1]), known) or f"; the fields here are {', '.join(known)}"
        return self.holding(None).error(f"unknown field{hint}")

    def warn(self, cause: str) -> None:
        self.notes.warnings.add(str(InputError(self._about(cause), *self._place(thorough=False))))

    def unmodelled(self, feature: str) -> None:
        self.notes.unmodelled.add(feature, self.origin.subject)

    def _about(self, cause: str) -> str:
        path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.steps).removeprefix(".")
        return ": ".join(filter(None, (self.origin.subject, path, cause)))

    def _editor(self) -> "Field | str | None":
        """The patch or the `--set` that gave this field its value, if one did."""
        for steps, editor in reversed(self.origin.edits):
            if self.steps[: len(steps)] == steps:
                return editor
        return None

    def _place(self, *, thorough: bool) -> tuple[str, int | None]:
        editor, source = self._editor(), self.origin.source
        if editor is not None:
            return (editor, None) if isinstance(editor, str) else editor._place(thorough=thorough)
        if not source.data or (len(source.data) > _QUICK_TO_SEARCH and not thorough):
            return source.name, None
        find = json_line if is_json(source.data) else yaml_line
        return source.name, source.lines_before + find(source, self.origin.steps + self.steps)


def parse_time(text: str) -> int:
    """Milliseconds since the Unix epoch. A time with no zone is in UTC."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise ValueError("not a time (such as 2026-01-05T00:00:00Z)") from None
    return round((moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp() * SECOND)
