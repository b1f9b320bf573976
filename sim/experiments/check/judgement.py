"""Decides, from the runs so far, what a change is to blame for, and which comparisons need more seeds."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean

from sim.experiments.check.blame import (
    GROWTH,
    amount_like,
    comes_with_any_move,
    depends_on_the_clock,
    findings_in,
    follows_from_configuration,
    same_faults,
    status_of,
    suffers_from,
)
from sim.experiments.check.figures import MATERIAL, CostLimit, billed_rates, final_rates, is_clearly_positive
from sim.experiments.check.pair import CheckScenarios
from sim.experiments.check.rehearsals import DRIFT, REPLAY
from sim.experiments.paired import FIRST_SEEDS, MOST_SEEDS, Conclusion, PairedRuns, conclusion_of, next_count
from sim.experiments.trials import SEVERITIES, depends_on_luck, related_findings, same_cause, severity
from sim.model.plain import Json

CHANGE = "change"
LINT = "lint"
STATUSES = ("new", "worse", "unproven", "existing")


@dataclass(frozen=True)
class Policy:
    """What fails the gate, and how many seeds it may take to find out."""

    fail_on: str = "medium"
    ignore: Collection[str] = ()
    """The codes of findings that are reported but never fail it."""
    max_cost_rise: CostLimit | None = None
    most_seeds: int = MOST_SEEDS

    def fails_on(self, finding: Json) -> bool:
        """Whether the finding would fail the gate if it were new."""
        return severity(finding) >= SEVERITIES.index(self.fail_on) and finding["code"] not in self.ignore


@dataclass(frozen=True)
class Evidence:
    """All that is known of the two sides of a change."""

    pair: CheckScenarios
    lint_before: list[Json]
    lint_after: list[Json]
    pools_by_owner: Mapping[str, set[str]]
    """The pools that run each workload's pods once the change has played out."""
    runs: Mapping[str, PairedRuns]
    """Those of the change itself, under `CHANGE`, and then those of each rehearsal."""


class Judgement:
    """The findings with their `status`, and the `failures`. It is final once `wanted` is empty."""

    def __init__(self, evidence: Evidence, policy: Policy) -> None:
        self._evidence, self._policy, self._runs = evidence, policy, evidence.runs
        self._open: list[PairedRuns] = []
        self.findings = _without_repeats([*self._of_runs(), *self._of_lint()])
        self.resolved = list(self._resolved())
        failing = (f"a {one['status']} finding: {one['code']}" for one in self.findings if one["fails"])
        self.failures = list(dict.fromkeys([*failing, *self._of_verdict(), *self._of_cost()]))

    @property
    def wanted(self) -> dict[PairedRuns, int]:
        """How many seeds each comparison should have next. No further run could save a change that has failed."""
        if any(one["fails"] and one["shownBy"] == CHANGE for one in self.findings):
            return {}
        if unrehearsed := {runs: 1 for runs in self._runs.values() if not runs.pairs}:
            return unrehearsed
        counts = {runs: next_count(len(runs.pairs), self._policy.most_seeds) for runs in self._open}
        return {} if self.failures else counts

    def _concluded(self, runs: PairedRuns, rises: Sequence[float], *, pursue: bool = True) -> Conclusion:
        conclusion = conclusion_of(rises, self._policy.most_seeds)
        if conclusion == "open" and pursue:
            self._open.append(runs)
        return conclusion

    def _is_unanimous(self, rises: Sequence[float]) -> bool:
        return len(rises) >= min(FIRST_SEEDS, self._policy.most_seeds) and min(rises) > 0

    def _entry(self, finding: Json, status: str, shown_by: str) -> Json:
        fails = status in ("new", "worse") and self._policy.fails_on(finding)
        return finding | {"status": status, "shownBy": shown_by, "fails": fails}

    # Findings

    def _of_runs(self) -> Iterator[Json]:
        """The first run of the change is reported whole. Other runs add only what the change is to blame for."""
        for name, runs in self._runs.items():
            for index, (before, after) in enumerate(runs.pairs[:FIRST_SEEDS]):
                for finding in findings_in(after):
                    if name in (CHANGE, REPLAY) or finding["severity"] == "high":
                        entry = self._judged(finding, findings_in(before), name) | {"seed": after["seed"]}
                        if entry["status"] in ("new", "worse") or (name, index) == (CHANGE, 0):
                            yield entry

    def _judged(self, finding: Json, base: list[Json], name: str) -> Json:
        runs, status = self._runs[name], status_of(finding, base)
        if status == "worse" and name not in (CHANGE, REPLAY) and finding["code"] != "unschedulable-pod":
            status = "existing"  # How many nodes an old blocker holds in a rehearsal is down to placement.
        if status == "existing" or self._is_certain(finding, status):
            return self._entry(finding, status, name)
        rises = runs.rises(partial(amount_like, finding))
        if not self._is_caused_by_change(finding, status, runs, rises):
            status = "unproven"
        elif comes_with_any_move(finding) and not self._worsens_a_roll(finding):
            finding = finding | {"severity": "low"}
        is_steady = len(rises) > 1 and min(runs.rises(partial(suffers_from, finding))) > 0
        seeds = {"worse": sum(rise > 0 for rise in rises), "of": len(rises), "steady": is_steady}
        return self._entry(finding, status, name) | {"seeds": seeds}

    def _is_certain(self, finding: Json, status: str) -> bool:
        """Whether one run is proof. A blocker that `lint` finds in the base may be hit or missed by luck."""
        if finding["cause"] == "volume":  # Luck only decides which of a pool's zones hold the volumes.
            edited = (edit.field for edit in self._evidence.pair.edits if edit.object == finding["object"])
            return status == "new" and any(field.startswith(finding["field"]) for field in edited)
        if not follows_from_configuration(finding):
            return False
        if finding["code"] == "unschedulable-pod":
            return bool(same_faults(finding, self._evidence.lint_after))
        return status == "new" and not same_faults(finding, self._evidence.lint_before)

    def _is_caused_by_change(self, finding: Json, status: str, runs: PairedRuns, rises: list[float]) -> bool:
        """A blocker that the change leads to directly needs only the first seeds to agree. All else needs the test."""
        usual = fmean(amount_like(finding, before) for before, _ in runs.pairs)
        if status == "worse" and len(rises) >= FIRST_SEEDS and fmean(rises) <= (GROWTH - 1) * usual:
            return False
        pair = self._evidence.pair
        is_edited = not {finding["object"], *finding["affected"]}.isdisjoint([*pair.applied, *pair.deleted])
        is_direct = not depends_on_luck(finding) and (is_edited or follows_from_configuration(finding))
        if is_direct and self._is_unanimous(rises):
            return True
        return self._concluded(runs, rises, pursue=self._policy.fails_on(finding)) == "real"

    def _worsens_a_roll(self, finding: Json) -> bool:
        """Whether the change, both by itself and with a roll after it, does more such harm than a roll of the base."""
        change, drift = self._runs[CHANGE], self._runs.get(DRIFT)
        if depends_on_the_clock(finding):
            return not set(finding["affected"]).isdisjoint(self._evidence.pair.applied)
        if drift is None or finding["severity"] == "low":
            return True
        amount = partial(amount_like, finding)
        rises = [
            min(amount(changed), amount(changed_and_rolled)) - amount(rolled)
            for (_, changed), (rolled, changed_and_rolled) in zip(change.pairs, drift.pairs, strict=False)
        ]
        return self._concluded(min(drift, change, key=lambda runs: len(runs.pairs)), rises) == "real"

    def _of_lint(self) -> Iterator[Json]:
        """`lint` only warns of a blocker. A new one is a fault even where an older one hides it in the rehearsal."""
        for finding in self._evidence.lint_after:
            status = status_of(finding, self._evidence.lint_before)
            if finding["code"] == "blocked-drift" and status != "existing" and self._may_block(finding):
                finding = finding | {"severity": "high"}
            yield self._entry(finding, status, LINT)

    def _may_block(self, finding: Json) -> bool:
        """False if its pods run on none of Karpenter's nodes, or if the rehearsal rolled their pools regardless."""
        if finding["subject"].startswith("nodepool/"):
            return True
        pools = {pool for key in finding["affected"] for pool in self._evidence.pools_by_owner.get(key, ())}
        if (drift := self._runs.get(DRIFT)) and drift.pairs:
            rolled = drift.after.summaries[0]
            stuck = (one for one in (*rolled["findings"], *rolled["accepted"]) if "drift" in one["evidence"])
            pools &= {pool for one in stuck for pool in one["evidence"]["nodePools"]}
        return bool(pools)

    def _resolved(self) -> Iterator[Json]:
        runs, evidence = self._runs[CHANGE], self._evidence
        before, after = runs.pairs[0]
        left = [*after["findings"], *evidence.lint_after]
        of_run = [one for one in before["findings"] if not related_findings(one, after["findings"])]
        yield from (one for one in of_run if self._is_cured(one, runs))
        yield from (one for one in evidence.lint_before if not same_faults(one, [*left, *before["findings"]]))

    def _is_cured(self, finding: Json, runs: PairedRuns) -> bool:
        falls = runs.falls(finding)
        if follows_from_configuration(finding) or (not depends_on_luck(finding) and self._is_unanimous(falls)):
            return min(falls) >= 0
        is_worth_seeds = min(falls) > 0 or self._policy.fails_on(finding)
        return self._concluded(runs, falls, pursue=is_worth_seeds) == "real"

    # What no finding reports

    def _of_verdict(self) -> Iterator[str]:
        runs = self._runs[CHANGE]
        rises = runs.rises(_fails_without_finding)
        if max(rises) > 0 and (self._is_unanimous(rises) or self._concluded(runs, rises) == "real"):
            before, after = runs.pairs[rises.index(1)]
            yield f"the verdict goes from {before['verdict']} to {after['verdict']}"

    def _of_cost(self) -> Iterator[str]:
        """A change that launches nothing now, such as one of weights, shows its cost only after a roll."""
        change, limit = self._runs[CHANGE], self._policy.max_cost_rise
        if limit is not None and self._exceeds(limit, change, billed_rates(change, self._evidence.pair.at_ms)):
            yield f"cost rises by more than {limit}"
        elif (drift := self._runs.get(DRIFT)) and drift.pairs:
            rates = final_rates(drift)
            if limit is not None and self._exceeds(limit, drift, rates):
                yield f"cost rises by more than {limit} at the next roll"
            elif len(rates) < min(FIRST_SEEDS, self._policy.most_seeds) and _is_large_rise(*rates[0]):
                self._open.append(drift)

    def _exceeds(self, limit: CostLimit, runs: PairedRuns, rates: list[tuple[float, float]]) -> bool:
        excesses = limit.excesses(rates)
        if len(excesses) >= min(FIRST_SEEDS, self._policy.most_seeds) and is_clearly_positive(excesses):
            return True
        return max(excesses) > 0 and self._concluded(runs, excesses) == "real"


def _is_large_rise(before: float, after: float) -> bool:
    return after > before * (1 + 2 * MATERIAL)


def _fails_without_finding(summary: Json) -> bool:
    is_explained = any(finding["severity"] == "high" for finding in summary["findings"])
    return summary["verdict"] in ("stuck", "oscillating") and not is_explained


def _rank(entry: Json) -> tuple[int, ...]:
    return not entry["fails"], STATUSES.index(entry["status"]), entry["shownBy"] == LINT, -severity(entry)


def _without_repeats(entries: list[Json]) -> list[Json]:
    """The most telling first. A fault that several runs show is reported from the one that says the most."""
    kept: list[Json] = []
    for entry in sorted(entries, key=_rank):
        others = [one for one in kept if (one["shownBy"], one.get("seed")) != (entry["shownBy"], entry.get("seed"))]
        is_same_cause = any(same_cause(one, entry) for one in others)
        if not (is_same_cause or same_faults(entry, others)):
            kept.append(entry)
    return kept
