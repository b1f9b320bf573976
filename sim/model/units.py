"""Quantities, durations and prices, as integers. Parsers raise ValueError; readers add the file and line."""

import functools
import math
import re
from fractions import Fraction

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
FOREVER = 2**62
"""A time or duration, in milliseconds, that never comes."""

DOLLAR = 10**9
"""Prices are billionths of a dollar an hour."""

MIB = 2**20
GIB = 2**30

_NUMBER = r"(?:[0-9]{1,40}\.?[0-9]{0,40}|\.[0-9]{1,40})"
_QUANTITY = re.compile(rf"([+-]?{_NUMBER})(?:[eE]([+-]?[0-9]{{1,2}})|([KMGTPE]i|[numkMGTPE]?))")
_SUFFIXES = {
    **{suffix: Fraction(1000) ** power for power, suffix in enumerate(["n", "u", "m", "", *"kMGTPE"], start=-3)},
    **{f"{letter}i": Fraction(1024**power) for power, letter in enumerate("KMGTPE", start=1)},
}
_TIME_UNITS = {"ns": Fraction(1, 10**6), "us": Fraction(1, 1000), "µs": Fraction(1, 1000), "ms": Fraction(1)} | {
    unit: Fraction(length) for unit, length in (("s", SECOND), ("m", MINUTE), ("h", HOUR), ("d", DAY))
}
_TIME_PART = re.compile(rf"({_NUMBER})({'|'.join(_TIME_UNITS)})")
_DURATION = re.compile(rf"(?>{_TIME_PART.pattern})+")


@functools.lru_cache(maxsize=4096)
def parse_quantity(text: str, scale: int = 1) -> int:
    """A Kubernetes quantity times `scale`, rounded away from zero."""
    match = _QUANTITY.fullmatch(text)
    if not match:
        raise ValueError("not a quantity (such as 250m, 2 or 512Mi)")
    number, exponent, suffix = match.groups()
    amount = Fraction(number) * (Fraction(10) ** int(exponent) if exponent else _SUFFIXES[suffix]) * scale
    return math.ceil(amount) if amount >= 0 else math.floor(amount)


def parse_amount(resource: str, text: str) -> int:
    """A quantity in the unit that `Resources` uses for this resource."""
    return parse_quantity(text, 1000 if resource == "cpu" else 1)


def format_amount(resource: str, amount: int) -> str:
    if resource == "cpu":
        return f"{amount}m" if amount % 1000 else str(amount // 1000)
    for suffix, size in (("Gi", GIB), ("Mi", MIB), ("Ki", 1024)):
        if amount and amount % size == 0:
            return f"{amount // size}{suffix}"
    return str(amount)


def parse_duration(text: str) -> int:
    """Go's durations, plus `d` for days, in whole milliseconds."""
    body = text[1:] if text[:1] in ("+", "-") else text
    if body != "0" and not _DURATION.fullmatch(body):
        raise ValueError("not a duration (such as 90s, 1h30m or 2d)")
    length = int(sum(Fraction(number) * _TIME_UNITS[unit] for number, unit in _TIME_PART.findall(body)))
    return -length if text.startswith("-") else length


def format_duration(length_ms: int) -> str:
    """A duration to the nearest second, in the form that `parse_duration` reads.

    No unit between two others is skipped, because a reader takes 1h47s for 1h47m. That duration is written 1h0m47s.
    """
    left, parts = round(abs(length_ms) / SECOND) * SECOND, list[str]()
    for unit, length in (("d", DAY), ("h", HOUR), ("m", MINUTE), ("s", SECOND)):
        count, left = divmod(left, length)
        if count or (parts and left):
            parts.append(f"{count}{unit}")
    sign = "-" if length_ms < 0 else ""
    return sign + "".join(parts) if parts else "0s"


def format_rounded_duration(length_ms: int) -> str:
    """A measured duration as people say it, in at most two units: 4m10s, 1h8m or 2d3h."""
    step = HOUR if abs(length_ms) >= DAY else MINUTE if abs(length_ms) >= HOUR else SECOND
    return format_duration(round(length_ms / step) * step)


def share_of(count_or_percent: int | str, total: int, *, round_up: bool) -> int:
    """Resolve Kubernetes' "3" or "25%" against a total."""
    if isinstance(count_or_percent, int):
        return count_or_percent
    hundredths = int(count_or_percent.removesuffix("%")) * total
    return -(-hundredths // 100) if round_up else hundredths // 100
