"""Sorts more rows than should be held as objects: in compressed runs, a few bytes a row, that are merged on reading."""

import heapq
import zlib
from collections.abc import Iterator
from typing import Generic, TypeVar

import msgspec

Row = TypeVar("Row", bound=tuple[object, ...])

_RUN = 50_000
_BLOCK = 500


class Sorter(Generic[Row]):
    """A collection of tuples that are added in any order and read back sorted."""

    def __init__(self, kind: type[Row]) -> None:
        self._decode = msgspec.msgpack.Decoder(list[kind]).decode  # type: ignore[valid-type]
        self._runs: list[list[bytes]] = []
        self._latest: list[Row] = []

    def __bool__(self) -> bool:
        return bool(self._runs or self._latest)

    def add(self, row: Row) -> None:
        self._latest.append(row)
        if len(self._latest) == _RUN:
            rows, self._latest = sorted(self._latest), []
            blocks = (rows[start : start + _BLOCK] for start in range(0, _RUN, _BLOCK))
            self._runs.append([zlib.compress(msgspec.msgpack.encode(block), 1) for block in blocks])

    def __iter__(self) -> Iterator[Row]:
        return heapq.merge(sorted(self._latest), *map(self._rows, self._runs))

    def _rows(self, run: list[bytes]) -> Iterator[Row]:
        for block in run:
            yield from self._decode(zlib.decompress(block))
