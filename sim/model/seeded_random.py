"""Chance without state: a draw is a hash of the seed, its purpose and its subject.

So an extra draw disturbs nothing, and two variants of a scenario get the same random numbers.
"""

from collections.abc import Callable, Container, Iterable
from hashlib import blake2b
from typing import TypeVar

T = TypeVar("T")

_RANGE = 2**64
_NAME_LETTERS = "bcdfghjklmnpqrstvwxz2456789"  # as in Kubernetes' generated names, which avoid vowels


class SeededRandom:
    """A source of random numbers in which each draw depends only on the seed, a purpose and a subject."""

    def __init__(self, seed: int) -> None:
        self._seeded = blake2b(f"{seed}|".encode(), digest_size=8)

    def draw(self, purpose: str, subject: object) -> int:
        hasher = self._seeded.copy()
        hasher.update(f"{purpose}|{subject}".encode())
        return int.from_bytes(hasher.digest())

    def fraction(self, purpose: str, subject: object) -> float:
        """Evenly spread over [0, 1)."""
        return (self.draw(purpose, subject) >> 11) / 2**53

    def between(self, span: tuple[int, int], purpose: str, subject: object) -> int:
        least, most = span
        return least if least == most else least + self.draw(purpose, subject) * (most - least + 1) // _RANGE

    def shuffled(self, options: Iterable[T], purpose: str, name: Callable[[T], object] = str) -> list[T]:
        return sorted(options, key=lambda option: self.draw(purpose, name(option)))

    def unused_name(self, prefix: str, serial: object, taken: Container[str]) -> str:
        """The prefix and five letters, as Kubernetes generates names."""
        number = self.draw(prefix, serial)
        name = prefix + "".join([_NAME_LETTERS[(number >> shift) % len(_NAME_LETTERS)] for shift in range(0, 60, 12)])
        return self.unused_name(prefix, f"{serial}+", taken) if name in taken else name
