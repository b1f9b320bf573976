"""How many of a search's runs explore, and how many confirm its winner."""

from dataclasses import dataclass

from sim.experiments.sweep.statistics import pairs_needed
from sim.model.errors import InputError

_LEAST_TO_EXPLORE = 8


@dataclass(frozen=True)
class SearchBudget:
    """How a search divides its runs."""

    runs: int
    confirming_seeds: int

    @classmethod
    def of(cls, runs: int, confirming_seeds: int | None = None) -> "SearchBudget":
        needed = pairs_needed(1)
        budget = cls(runs, confirming_seeds or min(max(needed, runs // 10), 20))
        if budget.confirming_seeds < needed:
            raise InputError(f"a search takes at least {needed} seeds to confirm its winner", "--seeds")
        if budget.exploring < _LEAST_TO_EXPLORE:
            confirming = 2 * budget.confirming_seeds
            cause = f"give at least {confirming + _LEAST_TO_EXPLORE} runs, as confirming the winner takes {confirming}"
            raise InputError(cause, f"--search {runs}")
        return budget

    @property
    def exploring(self) -> int:
        return self.runs - 2 * self.confirming_seeds

    @property
    def exploring_seeds(self) -> int:
        return 2 if self.exploring < 18 else 3

    @property
    def round_size(self) -> int:
        return max(4, self.exploring // 12)
