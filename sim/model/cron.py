"""Cron schedules as Karpenter and the CronJob controller read them."""

import functools
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from itertools import product
from zoneinfo import ZoneInfo

from sim.model.units import SECOND

_DESCRIPTORS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_SEARCH_DAYS = 6 * 366


@dataclass(frozen=True)
class _Field:
    """One of the five fields of a cron schedule, and the values that it allows."""

    name: str
    least: int
    most: int
    words: tuple[str, ...] = ()

    def parse(self, text: str) -> list[int]:
        return sorted({value for part in text.split(",") if part for value in self._range(part)})

    def _range(self, part: str) -> range:
        span, stepped, step = part.partition("/")
        first, ranged, last = span.partition("-")
        if first in ("*", "?"):
            start, end = self.least, self.most
        else:
            start = self._number(first)
            open_end = self.most if stepped else start
            end = self._number(last) if ranged else open_end
        if not self.least <= start <= end <= self.most:
            raise ValueError(f"the {self.name} must run upwards, from {self.least} to {self.most}")
        if stepped and not (_is_number(step) and int(step)):
            raise ValueError(f"the step of the {self.name} must be a positive number")
        return range(start, end + 1, int(step or 1))

    def _number(self, text: str) -> int:
        if text.lower() in self.words:
            return self.least + self.words.index(text.lower())
        if not _is_number(text):
            raise ValueError(f"the {self.name} is not a number")
        return int(text)


def _is_number(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) < 19


_FIELDS = (
    _Field("minute", 0, 59),
    _Field("hour", 0, 23),
    _Field("day of the month", 1, 31),
    _Field("month", 1, 12, _MONTHS),
    _Field("day of the week", 0, 6, _WEEKDAYS),
)


@dataclass(frozen=True)
class Cron:
    """A parsed cron schedule."""

    minutes: list[int]
    hours: list[int]
    days: list[int]
    months: list[int]
    weekdays: list[int]
    either_day: bool
    """Both day fields are restricted, so a date that meets either one will do."""

    def next_after(self, epoch_ms: int, zone: tzinfo = UTC) -> int | None:
        """The first firing strictly after that time. None if there is none, as for the 30th of February.

        When the clocks change, a time that they skip does not fire, and one that they repeat fires twice.
        """
        now = datetime.fromtimestamp(epoch_ms // SECOND, zone)
        for day in filter(self._fires_on, (now.date() + timedelta(days) for days in range(_SEARCH_DAYS))):
            for hour in (hour for hour in self.hours if day > now.date() or hour >= now.hour):
                for fold, minute in product((0, 1), self.minutes):
                    clock = time(hour, minute, fold=fold)
                    firing = int(datetime.combine(day, clock, zone).timestamp())
                    if firing * SECOND > epoch_ms and datetime.fromtimestamp(firing, zone).time() == clock:
                        return firing * SECOND
        return None

    def _fires_on(self, day: date) -> bool:
        matches = (day.day in self.days, day.isoweekday() % 7 in self.weekdays)
        return day.month in self.months and (any(matches) if self.either_day else all(matches))


@functools.lru_cache(maxsize=1024)
def parse_cron(text: str) -> Cron:
    parts = _DESCRIPTORS.get(text.strip(), text).split()
    if len(parts) != len(_FIELDS):
        raise ValueError("a schedule has five fields, or is a word such as @daily")
    minutes, hours, days, months, weekdays = (field.parse(part) for field, part in zip(_FIELDS, parts, strict=True))
    return Cron(minutes, hours, days, months, weekdays, not (_is_any(parts[2]) or _is_any(parts[4])))


def _is_any(field: str) -> bool:
    return any(part in ("*", "?", "*/1", "?/1") for part in field.split(","))


def time_zone(name: str) -> tzinfo:
    """UTC needs no time zone database."""
    return UTC if name in ("UTC", "Etc/UTC") else ZoneInfo(name)
