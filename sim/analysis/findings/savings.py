"""What a cluster could save, and why consolidation does not do it.

Moves that share no node, and no destination, add up. In a large cluster the sum is a lower bound.
"""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

from sim.analysis.constraints.counts import Constraint
from sim.analysis.constraints.unlaunchable import UnlaunchableDomains
from sim.analysis.findings.blocker import Blocker, BlockerCause
from sim.analysis.findings.blockers import Blockers
from sim.analysis.findings.finding import Cause
from sim.analysis.findings.moves import arrangement
from sim.analysis.findings.pool_order import savings_by_pool_order
from sim.analysis.findings.saving_search import Move, SavingSearch

_MIN_SHARE = 0.05
"""The share of the cluster's hourly cost below which savings are not reported."""
_MAX_MOVES = 40


class Savings:
    """What a cluster could save at one instant. The search runs when the first question is asked."""

    def __init__(self, blockers: Blockers, spreads: dict[Constraint, UnlaunchableDomains]) -> None:
        self._blockers = blockers
        self._search = SavingSearch(blockers, spreads)

    def missed(self) -> list[Blocker]:
        """The nodes whose pods could run for less, each with its share of the saving and with one cause."""
        misplaced = list(savings_by_pool_order(self._blockers))
        explained = {one.target for one in misplaced}
        moves = (move for move in self._search.moves() if explained.isdisjoint(move.nodes))
        return [*misplaced, *_unconsolidated(moves, _MIN_SHARE * self._blockers.view.hourly_price)]

    def without(self, cause: Cause) -> float:
        """What consolidation could save on the nodes that a cause blocks, if only that were cured."""
        return sum(move.saving for move in _disjoint(self._search.blocked_moves.get(cause, ())))


def _unconsolidated(possible: Iterable[Move], least: float) -> list[Blocker]:
    """The nodes that could be consolidated but are not. There are none unless they would save `least` in all."""
    by_cause: defaultdict[Cause, list[tuple[Move, BlockerCause]]] = defaultdict(list)
    moves = list(islice(_disjoint(possible), _MAX_MOVES))
    if sum(move.saving for move in moves) < least:
        return []
    for move in moves:
        if (blocked_by := move.find_cause(move.nodes)).cause.lasting:
            by_cause[blocked_by.cause].append((move, blocked_by))
    found: list[Blocker] = []
    for cause, caused in by_cause.items():
        shown = dataclasses.replace(
            cause, facts=cause.facts | {"arrangement": _arrangement([move for move, _ in caused])}
        )
        for move, blocked_by in caused:
            found += [
                BlockerCause(shown, blocked_by.pod).on(node, "saving", move.saving / len(move.nodes))
                for node in move.nodes
            ]
    return found if sum(one.price for one in found) >= least else []


def _disjoint(moves: Iterable[Move]) -> Iterator[Move]:
    taken = 0
    for move in sorted(moves, key=lambda move: (-move.saving, len(move.nodes))):
        if not move.touched & taken:
            taken |= move.touched
            yield move


def _arrangement(moves: list[Move]) -> str:
    return arrangement(
        (node for move in moves for node in move.nodes),
        (claim for move in moves for claim in move.replacements),
        uses_spare_room=any(move.touched.bit_count() > len(move.nodes) for move in moves),
    )
