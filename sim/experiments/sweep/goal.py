"""What a user wants of a sweep: the figure to minimize, the requirements to meet, and further figures to see."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from sim.analysis import expectations
from sim.experiments.sweep.measures import BY_PATH, COST, MEASURES, MONTHLY, Measure, measure_at
from sim.experiments.sweep.safeguards import Objection, harms, moves
from sim.experiments.sweep.study import VariantRow
from sim.model.errors import InputError
from sim.model.plain import Json
from sim.model.pools import NodePool
from sim.model.scenario import Expectation, Scenario
from sim.runner import blank_summary

WORTHWHILE = 0.01
"""A gain of less than this share is not worth a change."""

_BY_KEY = {measure.key: measure for measure in (*MEASURES, MONTHLY)}


@dataclass(frozen=True)
class Goal:
    """The figure to minimize, and what every run of a recommended variant must meet."""

    minimize: Measure = MONTHLY
    requirements: tuple[Expectation, ...] = ()
    measures: tuple[Measure, ...] = ()
    """One for each path of the summary that the user named."""
    pools: tuple[NodePool, ...] = ()
    """If there are any, pods must not move to those that allow spot or another architecture."""

    def change(self, baseline: VariantRow, row: VariantRow) -> float | None:
        """By what share the row's figure is above the baseline's, on the seeds that both have it for."""
        before, after = baseline.values[self.minimize], row.values[self.minimize]
        if not (seeds := [seed for seed in after if seed in before]):
            return None
        was = fmean(before[seed] for seed in seeds)
        return (fmean(after[seed] for seed in seeds) - was) / (abs(was) or 1)

    def objections(self, baseline: VariantRow, row: VariantRow) -> list[Objection]:
        """Why the row cannot be recommended, whatever it gains."""
        if row.sample.failures:
            return [Objection("some of its runs failed")]
        before, after = ([*one.sample.runs.values()] for one in (baseline, row))
        moved = moves(before, after, self.pools) if self.pools else ()
        return [*self.unmet(row), *moved, *harms(before, after, [one.path for one in self.requirements])]

    def unmet(self, row: VariantRow) -> Iterator[Objection]:
        for requirement in self.requirements:
            if missed := [one for run in row.sample.runs.values() if (one := _missed(requirement, run))]:
                yield max(missed, key=lambda one: one.size)

    def check_paths(self, runs: Collection[Json]) -> None:
        """Refuses a path that none of these runs has. Only a run shows which workloads and NodePools there are."""
        named = [("--minimize", self.minimize.key)] if self.minimize in self.measures else []
        for option, path in [*named, *(("--require", one.path) for one in self.requirements)]:
            if all(reasons := [expectations.why_absent(path, run) for run in runs]):
                raise InputError(reasons[0], f"{option} {path}")
        if all(self.minimize.read(run) is None for run in runs):
            raise InputError("no run of the input has a number there", f"--minimize {self.minimize.key}")


def _missed(requirement: Expectation, run: Json) -> Objection | None:
    [result] = expectations.evaluate([requirement], run)
    if result["held"]:
        return None
    actual, wanted = result["actual"], result["wanted"]
    text = f"{requirement.path} is {'missing' if actual is None else actual} in a run, and must be {wanted}"
    if reason := expectations.why_absent(requirement.path, run):
        return Objection(f"{text} ({reason})")
    try:
        bound = float(wanted.lstrip("<>= "))
        size = abs(actual - bound) / max(abs(actual), abs(bound), 1)
    except (TypeError, ValueError):  # it is not a bound on a number, so there is no telling how near it is
        size = 1
    return Objection(text, size, "loosen --require")


def parse_goal(scenario: Scenario, minimize: str | None, require: Sequence[str], measure: Sequence[str]) -> Goal:
    """Refuses a path that no run of the scenario could have, before any is run."""
    if not (minimize or require or measure):
        return Goal()
    blank = blank_summary(scenario)
    requirements = tuple(_requirement(text, blank) for text in require)
    for option, paths in (("--minimize", [minimize] if minimize else []), ("--measure", measure)):
        for path in paths:
            _check_figure(path, blank, option)
    bounded = [one.path for one in requirements if str(one.wanted).startswith(("<", ">"))]
    named = {path: measure_at(path) for path in (minimize, *measure, *bounded) if path and path not in _BY_KEY}
    chosen = (BY_PATH.get(minimize) or _BY_KEY.get(minimize) or named[minimize]) if minimize else COST
    return Goal(MONTHLY if chosen is COST else chosen, requirements, tuple(named.values()))


def _requirement(text: str, blank: Json) -> Expectation:
    try:
        requirement = expectations.parse_expectation(text)
        expectations.validate([requirement], blank)
    except InputError as error:
        raise InputError(error.cause, f"--require {text}") from None
    return requirement


def _check_figure(path: str, blank: Json, option: str) -> None:
    if path in _BY_KEY or path in BY_PATH:
        return
    if isinstance(expectations.evaluate([Expectation(path, ">= 0")], blank)[0]["actual"], str | bool | list):
        raise InputError("this is not a number", f"{option} {path}")
    try:
        expectations.validate([Expectation(path, ">= 0")], blank)
    except InputError as error:
        raise InputError(error.cause, f"{option} {path}") from None
