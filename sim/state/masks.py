"""Sets as Python ints. Each member has a slot, and its bit is `1 << slot`."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cache, partial, reduce
from itertools import compress
from operator import or_
from typing import Any, Generic, TypeVar

from sim.model.resources import Amounts

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)

NodeSet = int
"""A set of nodes, with one bit for each node's slot."""
TypeSet = int
"""A set of instance types, with one bit for each type in its catalog's order."""

_NO_ANSWER = object()
_FLAGS = bytes.maketrans(b"01", b"\0\1")


def flags(mask: int) -> bytes:
    """One truthy or falsy byte a slot, up to the highest that is set."""
    return format(mask, "b")[::-1].encode().translate(_FLAGS)


def mask_of(slots: Iterable[int], capacity: int) -> int:
    """For many slots. Adding up their bits would copy the whole mask for each."""
    digits, one = bytearray(b"0") * capacity, ord("1")
    for slot in slots:
        digits[slot] = one
    return int(digits[::-1], 2)


def members(mask: int, by_slot: Sequence[T]) -> list[T]:
    if mask.bit_count() * 24 > mask.bit_length():
        return list(compress(by_slot, flags(mask)))
    return list(map(by_slot.__getitem__, slots_of(mask)))


def slots_of(mask: int) -> list[int]:
    """For a mask with few members."""
    slots = []
    while mask:
        slot = mask.bit_length() - 1
        slots.append(slot)
        mask ^= 1 << slot
    return slots[::-1]


class ResourceIndex:
    """Which members have room for a request. A mask is kept up to date for each amount that was ever asked for."""

    def __init__(self) -> None:
        self.all = 0
        self.amounts: dict[int, Amounts] = {}
        """What each member has available, by slot."""
        self._thresholds: dict[str, tuple[list[int], dict[int, int]]] = {}

    def put(self, slot: int, available: Amounts | None) -> None:
        """Set what a member has available, or drop it if that is None."""
        bit, before, after = 1 << slot, self.amounts.pop(slot, None) or {}, available or {}
        for resource, (amounts, masks) in self._thresholds.items():
            old, new = before.get(resource, 0), after.get(resource, 0)
            if old != new:
                old, new = bisect_right(amounts, old), bisect_right(amounts, new)
                for amount in amounts[old:new] if old < new else amounts[new:old]:
                    masks[amount] ^= bit
        if available is None:
            self.all &= ~bit
        else:
            self.amounts[slot] = available
            self.all |= bit

    def fitting(self, requests: Amounts, among: int = -1) -> int:
        """Every amount must be positive."""
        mask = self.all & among
        for resource, amount in requests.items():
            if not mask:
                break
            try:
                mask &= self._thresholds[resource][1][amount]
            except KeyError:
                mask &= self._add_threshold(resource, amount)
        return mask

    def _add_threshold(self, resource: str, amount: int) -> int:
        amounts, masks = self._thresholds.setdefault(resource, ([], {}))
        insort(amounts, amount)
        masks[amount] = sum([1 << slot for slot, own in self.amounts.items() if own.get(resource, 0) >= amount])
        return masks[amount]


class EquivalenceClasses(Generic[K]):
    """Members in classes of equal ones. A question is asked once for each class, and its answer is kept up to date."""

    def __init__(self) -> None:
        self._numbers: dict[K | None, int] = {None: 0}
        """Classes are slow to hash and to compare, so each gets a number."""
        self._kinds: list[K | None] = [None]
        self._class_of: dict[int, int] = {}
        self._classes: dict[int, int] = {}
        self._questions: dict[Hashable, tuple[Callable[[int], Any], dict[Any, int]]] = {}
        self._moves: dict[tuple[int, int], list[tuple[dict[Any, int], object, object]]] = {}

    def put(self, slot: int, kind: K | None) -> None:
        """Set a member's class, or with None drop it."""
        before, after = self._class_of.get(slot, 0), self._numbers.setdefault(kind, len(self._kinds))
        if before == after:
            return
        if after == len(self._kinds):
            self._kinds.append(kind)
        bit, self._class_of[slot] = 1 << slot, after
        for number in filter(None, (before, after)):
            _toggle(self._classes, number, bit)
        for masks, old, new in self._changed_answers(before, after):
            if old is not _NO_ANSWER:
                _toggle(masks, old, bit)
            if new is not _NO_ANSWER:
                _toggle(masks, new, bit)

    def _changed_answers(self, before: int, after: int) -> list[tuple[dict[Any, int], object, object]]:
        """Members keep making the same few moves between classes, and each move changes only a few answers."""
        changed = self._moves.get((before, after))
        if changed is None:
            answers = ((masks, answer(before), answer(after)) for answer, masks in self._questions.values())
            changed = self._moves[before, after] = [(masks, old, new) for masks, old, new in answers if old != new]
        return changed

    def split(self, question: Hashable, ask: Callable[[K], T]) -> dict[T, int]:
        """The members that give each answer. `question` must stand for all that `ask` reads."""
        standing = self._questions.get(question)
        if standing is None:
            standing = self._questions[question] = (cache(partial(_answer, ask, self._kinds)), {})
            self._moves = {}
            for number, mask in self._classes.items():
                _toggle(standing[1], standing[0](number), mask)
        return standing[1]

    def where(self, question: Hashable, ask: Callable[[K], bool]) -> int:
        standing = self._questions.get(question)
        return (standing[1] if standing else self.split(question, ask)).get(True, 0)


def _answer(ask: Callable[[K], object], kinds: list[K | None], number: int) -> object:
    kind = kinds[number]
    return _NO_ANSWER if kind is None else ask(kind)


def _toggle(masks: dict[Any, int], key: object, bits: int) -> None:
    mask = masks.get(key, 0) ^ bits
    if mask:
        masks[key] = mask
    else:
        del masks[key]


class OrderedIndex(Generic[T]):
    """Members kept in order. They are held in blocks that each have a mask, so that any subset is quick to walk."""

    _BLOCK = 32
    _SHELF = 16

    def __init__(self) -> None:
        self._entries: dict[int, tuple[Any, int, T]] = {}
        self._blocks: list[list[tuple[Any, int, T]]] = [[]]
        self._masks = [0]
        self._shelves: list[int] = []  # the bits of each run of blocks; worked out again when blocks come or go
        self._bounds: list[Any] = []  # the least rank of each block but the first

    def put(self, slot: int, rank: Any, member: T) -> None:
        """Ranks must differ."""
        self.drop(slot)
        entry = self._entries[slot] = (rank, 1 << slot, member)
        index = bisect_right(self._bounds, rank)
        insort(self._blocks[index], entry)
        self._flip(index, entry[1])
        if len(self._blocks[index]) > self._BLOCK:
            self._halve(index)

    def put_all(self, members: list[tuple[int, Any, T]]) -> None:
        """Takes the slot, rank and member of each. If many have moved, it is quicker to sort them all anew."""
        given = {slot: (rank, 1 << slot, member) for slot, rank, member in members}
        moved = {slot: entry for slot, entry in given.items() if entry != self._entries.get(slot)}
        if 4 * len(moved) <= len(self._entries):
            for slot, (rank, _, member) in moved.items():
                self.put(slot, rank, member)
            return
        self._entries |= moved
        entries, size = sorted(self._entries.values()), self._BLOCK * 3 // 4
        self._blocks = [entries[start : start + size] for start in range(0, len(entries), size)]
        self._masks = [sum([bit for _, bit, _ in block]) for block in self._blocks]
        self._bounds, self._shelves = [block[0][0] for block in self._blocks[1:]], []

    def drop(self, slot: int) -> None:
        if slot not in self._entries:
            return
        rank = self._entries.pop(slot)[0]
        index = bisect_right(self._bounds, rank)
        block = self._blocks[index]
        del block[bisect_left(block, (rank,))]
        self._flip(index, 1 << slot)
        if index and not block:
            del self._blocks[index], self._masks[index], self._bounds[index - 1]
            self._shelves = []

    def _flip(self, index: int, bit: int) -> None:
        self._masks[index] ^= bit
        if self._shelves:
            self._shelves[index // self._SHELF] ^= bit

    def _halve(self, index: int) -> None:
        block = self._blocks[index]
        halves = [block[: len(block) // 2], block[len(block) // 2 :]]
        self._blocks[index : index + 1] = halves
        self._masks[index : index + 1] = [sum([bit for _, bit, _ in half]) for half in halves]
        self._bounds.insert(index, halves[1][0][0])
        self._shelves = []

    def walk(self, mask: int) -> Iterable[T]:
        if len(self._blocks) == 1 or mask.bit_count() > 6:
            return self._walk_blocks(mask)
        few = filter(None, map(self._entries.get, slots_of(mask)))
        return [member for _, _, member in sorted(few)]

    def first(self, mask: int) -> T | None:
        if mask.bit_count() == 1:
            entry = self._entries.get(mask.bit_length() - 1)
            return entry[2] if entry else None
        for index, held in enumerate(self._masks):
            if wanted := mask & held:
                for _, bit, member in self._blocks[index]:
                    if wanted & bit:
                        return member
        return None

    def _walk_blocks(self, mask: int) -> Iterator[T]:
        masks, starts = self._masks, range(0, len(self._masks), self._SHELF)
        if not self._shelves:
            self._shelves = [reduce(or_, masks[start : start + self._SHELF]) for start in starts]
        for start, shelf in zip(starts, self._shelves, strict=True):
            for index in range(start, min(start + self._SHELF, len(masks))) if mask & shelf else ():
                wanted = mask & masks[index]
                for _, bit, member in self._blocks[index] if wanted else ():
                    if wanted & bit:
                        yield member

    def numbered(self, mask: int, among: int) -> Iterator[tuple[int, T]]:
        """The members of a subset, each with its place in a larger one."""
        start = 0
        for index, held in enumerate(self._masks):
            counted, wanted, place = among & held, mask & held, start
            for _, bit, member in self._blocks[index] if wanted else ():
                if wanted & bit:
                    yield place, member
                    if not (wanted := wanted ^ bit):
                        break
                if counted & bit:
                    place += 1
            start += counted.bit_count()

    def position(self, slot: int) -> int:
        rank = self._entries[slot][0]
        index = bisect_right(self._bounds, rank)
        return sum(map(len, self._blocks[:index])) + bisect_left(self._blocks[index], (rank,))
