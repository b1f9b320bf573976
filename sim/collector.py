"""Holding back Python's garbage collector."""

import contextlib
import gc
from collections.abc import Iterator

_YOUNG_OBJECTS = 100_000


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """For work that makes millions of objects and few cycles, where each collection walks them all for nothing."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextlib.contextmanager
def collector_slowed() -> Iterator[None]:
    """For long work that makes some cycles. Most of its objects are gone before a rarer collection comes."""
    thresholds = gc.get_threshold()
    gc.set_threshold(max(thresholds[0], _YOUNG_OBJECTS), *thresholds[1:])
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
