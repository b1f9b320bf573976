"""Simulates the advice of a run's top findings before it is given, within an effort that is counted in events.

A proof runs the same inputs again with one change, so the `--set` values that it shows repeat it exactly.
"""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

from msgspec.structs import replace

from sim import inputs
from sim.analysis.finding_groups import condensed
from sim.analysis.phrases import HOURS_A_MONTH, counted, dollars, listed
from sim.collector import collector_paused
from sim.experiments.mend.cures import ADVICE_THAT_CURES_COVER, has_cures, proposals_for
from sim.experiments.mend.edits import Proposal, as_arguments
from sim.experiments.mend.pools import DOMAIN_RULE
from sim.experiments.trials import badness, depends_on_luck, related_findings, severity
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
_LEAST_SAVING = 0.01
"""The share of the hourly cost below which a change counts as saving nothing."""
_OPENING_SECONDS = 1800
"""How much of a run is repeated if the whole is too long."""
_OPENING = format_duration(_OPENING_SECONDS * SECOND)

# The allowance is the larger of a fixed one and a share of the run's events. Reading the inputs counts as events too.
_LEAST_ALLOWANCE = 30_000
_SHARE_OF_A_RUN = 0.08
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
        if not _remains(finding, self._run_under(0, unchanged, base)):
            return {}
        failed: list[_Trial] = []
        proposals = [one for one in proposals_for(finding, self._manifests) if DOMAIN_RULE not in one.settings]
        for trial in self._trials(islice(proposals, _MOST_CHANGES), base[0], cut):
            if not trial.helps(finding):
                failed.append(trial)
            elif not depends_on_luck(finding) or self._holds_under_other_seeds(finding, trial, base):
                return {"proved": True, "proof": trial.proof(finding, is_cut=bool(cut))}
        if not failed:
            return {}
        is_useless = not cut and len(failed) == len(proposals) and all(one.changes_nothing(finding) for one in failed)
        withheld = {"advice": ""} if is_useless and finding["cause"] in ADVICE_THAT_CURES_COVER else {}
        return withheld | {"proof": _failure([one.proposal for one in failed], is_useless=is_useless)}

    def _trials(self, proposals: Iterator[Proposal], before: Json, cut: dict[str, str]) -> Iterator["_Trial"]:
        for proposal in proposals:
            changes, added = proposal.as_inputs(self.scenario)
            changes |= cut
            kept = {path: value for path, value in self._changes.items() if path not in changes}
            if self._effort_of_loading + before["events"] > self._left:
                raise _OutOfEffort
            self._spend(self._effort_of_loading - _EFFORT_OF_A_START)
            with suppress(InputError):  # a real cluster would refuse it too, or it makes the run too large
                scenario = inputs.load(*self._given, *added, set=kept | changes, var=self._var)
                scenario = replace(scenario, accept=self.scenario.accept)
                yield _Trial(proposal, changes, added, scenario, before, self._run_under(0, scenario, []))

    def _holds_under_other_seeds(self, finding: Json, trial: "_Trial", base: list[Json]) -> bool:
        """The finding must show again without the change, and be helped by it again."""
        runs = [trial.after]
        for offset in range(1, _SEEDS):
            before = self._run_under(offset, self.scenario, base)
            if not _remains(finding, before):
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


@dataclass(frozen=True)
class _Trial:
    """One change, and the summaries of the runs without and with it."""

    proposal: Proposal
    changes: dict[str, str]
    added: list[Json]
    scenario: Scenario
    before: Json
    after: Json

    @property
    def extra_hourly(self) -> float:
        return float(round(self.after["cost"]["hourly"] - self.before["cost"]["hourly"], 4))

    @property
    def saves(self) -> bool:
        return bool(-self.extra_hourly > _LEAST_SAVING * self.before["cost"]["hourly"])

    @property
    def new_findings(self) -> list[Json]:
        """Those that the run did not have before, or had only in a milder form."""
        return [
            one
            for one in self.after["findings"]
            if all(severity(old) < severity(one) for old in _same_findings(one, self.before))
        ]

    def helps(self, finding: Json) -> bool:
        """It must not worsen the verdict, nor trade the finding for a severe one or for another of the same code."""
        is_traded = related_findings(finding, self.new_findings) and finding["code"] != "missed-saving"
        if badness(self.after) > badness(self.before) or is_traded:
            return False
        if any(one["severity"] == "high" for one in self.new_findings):
            return False
        return self.saves if finding["code"] == "missed-saving" else not _remains(finding, self.after)

    def changes_nothing(self, finding: Json) -> bool:
        if finding["code"] == "missed-saving":
            return not self.saves
        return bool(sum(one["size"] for one in _same_findings(finding, self.after)) >= finding["size"])

    def proof(self, finding: Json, *, is_cut: bool) -> Json:
        evictions = self.after["pods"]["evicted"] - self.before["pods"]["evicted"]
        results = ["ends the finding"] if not _remains(finding, self.after) else []
        if self.after["verdict"] != self.before["verdict"]:
            results.append(f"makes the run {self.after['verdict']}")
        results.append(_cost_in_words(self.extra_hourly))
        if evictions > 0:
            results.append(f"adds {counted(evictions, 'eviction')}")
        if codes := [one["code"] for one in self.new_findings]:
            results.append(f"brings {listed(codes)}")
        return {
            "change": self.proposal.description,
            "effect": f"{f'Over the first {_OPENING}, that' if is_cut else 'That'} {listed(results, most=5)}.",
            "tradeoff": self.proposal.tradeoff,
            **as_arguments(self.changes, self.added),
            "verdict": self.after["verdict"],
            "costHourly": self.after["cost"]["hourly"],
            "extraHourly": self.extra_hourly,
            "extraEvictions": evictions,
        }


def _same_findings(finding: Json, summary: Json) -> list[Json]:
    return [one for one in related_findings(finding, summary["findings"]) if one["cause"] == finding["cause"]]


def _remains(finding: Json, summary: Json) -> bool:
    return bool(_same_findings(finding, summary))


def _cost_in_words(extra_hourly: float) -> str:
    if not extra_hourly:
        return "costs the same"
    amount = f"{dollars(abs(extra_hourly))} an hour (${abs(extra_hourly) * HOURS_A_MONTH:,.0f} a month)"
    return f"costs {amount} more" if extra_hourly > 0 else f"saves {amount}"


def _failure(proposals: list[Proposal], *, is_useless: bool) -> Json:
    tried = [proposal.description for proposal in proposals]
    outcome = "it changes nothing" if is_useless else "it is not enough alone. `karpsim mend` combines changes"
    others = f" (as well as {counted(len(tried) - 1, 'other change')})" if tried[1:] else ""
    return {"tried": tried, "effect": f'"{tried[0]}" was simulated{others}, and {outcome}.'}


def _by_real_savings(findings: list[Json]) -> list[Json]:
    """The missed savings change places among themselves, in order of what their advice saves."""

    def saving(finding: Json) -> float:
        if finding["proved"]:
            return float(-finding["proof"]["extraHourly"])
        return 0 if finding["proof"] else float(finding["dollarsPerHour"])

    ranked = iter(sorted((one for one in findings if one["code"] == "missed-saving"), key=saving, reverse=True))
    return [next(ranked) if one["code"] == "missed-saving" else one for one in findings]
