"""Puts series of samples together."""

from collections.abc import Callable, Iterable

Samples = dict[int, float]
"""Values by their time in milliseconds."""


def merged(series: Iterable[Samples], combine: Callable[[float, float], float]) -> Samples:
    """`combine` makes one of two samples that have the same time."""
    whole = Samples()
    for samples in series:
        whole |= samples | {at_ms: combine(samples[at_ms], whole[at_ms]) for at_ms in whole.keys() & samples.keys()}
    return whole


def disagree(first: Samples, second: Samples) -> bool:
    """Whether they differ in the period that both span."""
    if not (first and second):
        return False
    from_ms, to_ms = max(min(first), min(second)), min(max(first), max(second))
    return any(from_ms <= at_ms <= to_ms for at_ms, _ in first.items() ^ second.items())
