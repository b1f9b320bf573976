"""Holding back Python's garbage collector."""

import contextlib
import gc
from collections.abc import Iterator

_RARELY = (500_000, 1, 1)
"""With collections this rare, the older generations must take part in more of them, or their garbage would pile up."""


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
    gc.set_threshold(*_RARELY)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
