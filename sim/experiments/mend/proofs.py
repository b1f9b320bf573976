"""Simulates the advice of a run's top findings before it is given, within an effort that is counted in events.

A proof runs the same inputs again with one change, so the `--set` values that it shows repeat it exactly.
"""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from sim import inputs
from sim.analysis.finding_groups import condensed
from sim.analysis.phrases import counted
from sim.collector import collector_paused
from sim.experiments.mend.cures import FULLY_SIMULATED_CAUSES, has_cures, proposals_for
from sim.experiments.mend.edits import Proposal
from sim.experiments.mend.pools import DOMAIN_RULE
from sim.experiments.mend.trial import Trial, remains
from sim.experiments.trials import depends_on_luck, with_overrides
from sim.model.errors import InputError
from sim.model.plain import Json
from sim.model.scenario import Scenario
from sim.model.units import SECOND, format_duration
from sim.runner import summary_of
from sim.state.log import Record

_MOST_FINDINGS = 5
_MOST_CHANGES = 4
_SEEDS = 3
"""A finding that comes and goes by luck must stay away under this many seeds."""
_OPENING_SECONDS = 1800
"""How much of a run is repeated if the whole is too long."""
_OPENING = format_duration(_OPENING_SECONDS * SECOND)

# The allowance is the larger of a fixed one and a share of the run's events. Reading the inputs counts as events too.
_LEAST_ALLOWANCE = 30_000
_SHARE_OF_A_RUN = 0.06
_EFFORT_OF_A_START = 1000
_EFFORT_OF_AN_OBJECT = 6
_EVENTS_OF_A_POD = 5


class Prover:
    """Loads a run's inputs, and afterwards tests the advice in its summary against them.

    It reads the inputs again for each change, so it must be used within `inputs.rereadable()`.
    """

    def __init__(self, given: Sequence[inputs.Input], changes: Mapping[str, Any], var: Mapping[str, Any]) -> None:
        self._given, self._changes, self._var = given, dict(changes), var
        with collector_paused():
            self.scenario, self._manifests = inputs.load_with_manifests(*given, set=changes, var=var)
            self._effort_of_loading = _EFFORT_OF_A_START + _EFFORT_OF_AN_OBJECT * len(self._manifests)
            # A trace may be far longer than the part that is replayed, so nothing bounds the effort of reading it.
            if self.scenario.traces or self._effort_of_loading > _LEAST_ALLOWANCE:
                self._manifests = {}
        self._left = 0.0

    def revised(self, summary: Json) -> Json:
        """The condensed summary, with a `proof` for each of the top findings whose advice could be simulated."""
        self._left = max(_LEAST_ALLOWANCE, _SHARE_OF_A_RUN * summary["events"])
        is_whole = self._effort_of_loading + summary["events"] <= self._left
        base, summary = [summary] if is_whole else [], condensed(summary)
        findings = list(summary["findings"])
        for index, finding in enumerate(findings[:_MOST_FINDINGS] if self._manifests else ()):
            if finding["advice"] and has_cures(finding) and (is_whole or self._fits_opening(finding, summary)):
                with suppress(_OutOfEffort):
                    findings[index] = finding | self._tested(finding, base, {} if is_whole else {"duration": _OPENING})
        return summary | {"findings": _by_real_savings(findings)}

    def _fits_opening(self, finding: Json, summary: Json) -> bool:
        """Whether the opening can be run with and without a change. What depends on luck takes longer to show."""
        least = self._effort_of_loading + 2 * _EVENTS_OF_A_POD * summary["pods"]["peak"]
        return not depends_on_luck(finding) and least <= self._left and summary["simulatedSeconds"] > _OPENING_SECONDS

    def _tested(self, finding: Json, base: list[Json], cut: dict[str, str]) -> Json:
        """The keys to change in the finding. `base` has the runs without a change, by seed, and is added to."""
        unchanged = replace(self.scenario, duration_ms=_OPENING_SECONDS * SECOND) if cut else self.scenario
        if not remains(finding, self._run_under(0, unchanged, base)):
            return {}
        runs = 2 * _SEEDS - len(base) if depends_on_luck(finding) else 1
        if runs * (_EFFORT_OF_A_START + base[0]["events"]) > self._left:
            return {}
        failed: list[Trial] = []
        for trial in self._trials(finding, base[0], cut):
            if not trial.helps(finding):
                failed.append(trial)
            elif not depends_on_luck(finding) or self._holds_under_other_seeds(finding, trial, base):
                return {"proved": True, "proof": trial.proof(finding, is_cut=bool(cut))}
            else:
                return {}
        return self._refuted(finding, failed) if failed else {}

    def _refuted(self, finding: Json, failed: list[Trial]) -> Json:
        """Advice is withheld only if all of it was tried, in runs that went on until nothing more happened."""
        tried = [trial.proposal.description for trial in failed]
        is_useless = all(trial.changes_nothing(finding) for trial in failed)
        outcome = "it does not help in this run" if is_useless else "it is not enough. `karpsim mend` tries more"
        others = f" (as well as {counted(len(tried) - 1, 'other change')})" if tried[1:] else ""
        proof = {"tried": tried, "effect": f'"{tried[0]}" was simulated{others}, and {outcome}.'}
        is_complete = len(failed) == len(self._own_proposals(finding, self._manifests))
        has_ended = all(trial.scenario.duration_ms is None for trial in failed)
        is_withheld = is_useless and is_complete and has_ended and finding["cause"] in FULLY_SIMULATED_CAUSES
        return {"proof": proof, "advice": "" if is_withheld else finding["advice"]}

    def _trials(self, finding: Json, before: Json, cut: dict[str, str]) -> Iterator[Trial]:
        """Each change in turn. If one only uncovers another cause, the first cure of that is added to it."""
        for proposal in self._own_proposals(finding, self._manifests)[:_MOST_CHANGES]:
            if trial := self._try(proposal, before, cut):
                yield trial
                hidden = trial.uncovered(finding)
                further = self._own_proposals(hidden, trial.manifests) if hidden else []
                if further and (both := self._try(proposal.then(further[0]), before, cut)):
                    yield both

    def _own_proposals(self, finding: Json, manifests: Mapping[str, Json]) -> list[Proposal]:
        """The proposals that a user can carry out, which leaves out changes to Karpenter's own code."""
        return [one for one in proposals_for(finding, manifests, self.scenario) if DOMAIN_RULE not in one.settings]

    def _try(self, proposal: Proposal, before: Json, cut: dict[str, str]) -> Trial | None:
        if self._effort_of_loading + before["events"] > self._left:
            raise _OutOfEffort
        self._spend(self._effort_of_loading - _EFFORT_OF_A_START)
        changes, added = proposal.as_inputs(self.scenario)
        changes |= cut
        given = with_overrides(self._changes, changes)
        try:
            scenario, manifests = inputs.load_with_manifests(*self._given, *added, set=given, var=self._var)
            scenario = replace(scenario, accept=self.scenario.accept)
            return Trial(proposal, changes, added, scenario, manifests, before, self._run_under(0, scenario, []))
        except InputError:  # a real cluster would refuse it too, or it makes the run too large
            return None

    def _holds_under_other_seeds(self, finding: Json, trial: Trial, base: list[Json]) -> bool:
        """The finding must show again without the change, and be helped by it again."""
        runs = [trial.after]
        for offset in range(1, _SEEDS):
            before = self._run_under(offset, self.scenario, base)
            if not remains(finding, before):
                return False
            after = self._run_under(offset, trial.scenario, runs)
            if not dataclasses.replace(trial, before=before, after=after).helps(finding):
                return False
        return True

    def _run_under(self, offset: int, scenario: Scenario, runs: list[Json]) -> Json:
        """The summary under a later seed. `runs` keeps those that are known, in order of seed."""
        if offset == len(runs):
            self._spend(_EFFORT_OF_A_START)
            runs.append(summary_of(replace(scenario, seed=scenario.seed + offset), self._count))
        return runs[offset]

    def _count(self, _: Record) -> None:
        self._spend(1)

    def _spend(self, effort: int) -> None:
        self._left -= effort
        if self._left < 0:
            raise _OutOfEffort


class _OutOfEffort(Exception):
    """The error that stops a proof when the allowance is spent."""


def _by_real_savings(findings: list[Json]) -> list[Json]:
    """The missed savings change places among themselves, in order of what their advice saves."""

    def saving(finding: Json) -> float:
        if finding["proved"]:
            return float(-finding["proof"]["extraHourly"])
        return 0 if finding["proof"] else float(finding["dollarsPerHour"])

    ranked = iter(sorted((one for one in findings if one["code"] == "missed-saving"), key=saving, reverse=True))
    return [next(ranked) if one["code"] == "missed-saving" else one for one in findings]
