"""Dates and lengths of time, as spreadsheets and scripts write them in a table."""

import functools
import re
from datetime import UTC, datetime

from sim.model.units import DAY, HOUR, MINUTE, SECOND, parse_duration

_UTC = re.compile(r" ?(UTC|GMT)")
"""A time with no zone is in UTC anyway, and dateutil would take UTC+1 for an hour behind it, as POSIX does."""
_YEAR_LAST = re.compile(r"(?<![0-9:])[0-9]{1,2}([/. -])[0-9]{1,2}\1[0-9]{4}\b")
_NO_DATE = datetime.min
"""It fills in the parts that a text lacks, in place of today's date."""
_CLOCK = re.compile(r"(?:([0-9]{1,5})(?: days?,? |-))?([0-9]{1,6}):([0-5][0-9]):([0-5][0-9](?:[.,][0-9]{1,9})?)")
_EXAMPLE = "2026-01-31 09:00"


@functools.lru_cache(maxsize=4096)
def parse_date(text: str) -> int:
    """Milliseconds since the Unix epoch. A date that could be read in two ways is refused."""
    from dateutil import parser  # only a table with dates needs it

    try:
        moment = parser.parse(_UTC.sub("", text), default=_NO_DATE, tzinfos=_offset)
        time_ms = round((moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp() * SECOND)
    except _NamedZone:
        raise ValueError(f"a time zone's name can stand for several zones: write {_EXAMPLE}-05:00") from None
    except (ValueError, ArithmeticError):
        raise ValueError(f"is neither a plain number nor a date such as {_EXAMPLE}") from None
    if f"{moment.year:04}" not in text or moment.year == _NO_DATE.year:
        raise ValueError(f"the date needs a year of four digits: write it as {_EXAMPLE}")
    if _YEAR_LAST.search(text) and moment.day <= 12 and moment.day != moment.month:
        raise ValueError(f"the day and month of this date could be either way round: write it as {_EXAMPLE}")
    return time_ms


class _NamedZone(Exception):
    """The date has a zone such as CST, which is used in both Chicago and Shanghai."""


def _offset(name: str | None, seconds: int | None) -> int | None:
    if name and seconds is None:
        raise _NamedZone
    return seconds


def parse_length(text: str) -> int:
    """Milliseconds, from 1h30m, 01:30:00 or `2 days, 1:30:00`."""
    if clock := _CLOCK.fullmatch(text):
        amounts = (float(part.replace(",", ".")) for part in clock.groups("0"))
        return round(sum(amount * unit for amount, unit in zip(amounts, (DAY, HOUR, MINUTE, SECOND), strict=True)))
    if text.count(":") == 1:
        raise ValueError("this could be hours and minutes, or minutes and seconds: write it as 01:30:00 or 1h30m")
    return parse_duration(text)
