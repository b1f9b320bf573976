"""The search of `karpsim mend`. It simulates each proposed change, and combines them where one is not enough."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sim import inputs
from sim.analysis.finding_groups import merged_by_cause
from sim.experiments.mend.cures import proposals_for, upgrade_to
from sim.experiments.mend.edits import Proposal, as_arguments
from sim.experiments.mend.pools import DOMAIN_RULE
from sim.experiments.mend.trial import saves
from sim.experiments.paired import MOST_SEEDS, PairedRuns, SeededRuns, conclusion_of, next_count, run_up_to
from sim.experiments.sweep.workers import in_this_process
from sim.experiments.trials import depends_on_luck, related_findings, same_cause, severity, verdict_rank, with_overrides
from sim.model.errors import InputError
from sim.model.plain import Json
from sim.model.releases import NEWEST, Release
from sim.model.scenario import Scenario
from sim.runner import summary_of

_MOST_FINDINGS = 6
_MOST_STEPS = 8
"""How many changes one mend may combine, when curing one cause uncovers the next."""


@dataclass(frozen=True)
class MendResult:
    """One change and its runs. They use the same `--set` values and manifests that are shown to the user."""

    proposal: Proposal
    changes: dict[str, str]
    added: list[Json]
    runs: SeededRuns
    manifests: dict[str, Json]

    @property
    def summary(self) -> Json:
        return self.runs.summaries[0]

    @property
    def converges(self) -> bool:
        return bool(self.summary["verdict"] == "converged")

    @property
    def has_nothing_stuck(self) -> bool:
        """A cluster that never rests does not converge, even when all is well."""
        is_busy = self.summary["verdict"] == "unsettled"
        return self.converges or (is_busy and all(one["severity"] != "high" for one in self.summary["findings"]))

    @cached_property
    def harm(self) -> tuple[int, ...]:
        """Orders trials from best to worst: by verdict, and then by their findings, the severe ones first."""
        severities = Counter(finding["severity"] for finding in self.summary["findings"])
        return verdict_rank(self.summary), severities["high"], severities["medium"], severities["low"]

    @property
    def is_upstream(self) -> bool:
        """It changes Karpenter itself, which a user cannot do."""
        return DOMAIN_RULE in self.proposal.settings


def mend(*given: inputs.Input, set: Mapping[str, Any] | None = None, var: Mapping[str, Any] | None = None) -> Json:
    with inputs.rereadable():
        return _Mender(given, dict(set or {}), var).report()


class _Mender:
    """One search for fixes: it runs the input as it is, and then with each change that the findings suggest."""

    def __init__(self, given: Sequence[inputs.Input], changes: dict[str, Any], var: Mapping[str, Any] | None) -> None:
        self._given = given
        self._changes = changes
        self._var = var
        self._scenario, manifests = inputs.load_with_manifests(*given, set=changes, var=var)
        self._base = MendResult(Proposal(""), {}, [], _first_run(self._scenario), manifests)
        self._simulated = 0

    def report(self) -> Json:
        base = self._base.summary
        working = self._mends()
        return {
            "verdict": base["verdict"],
            "costHourly": base["cost"]["hourly"],
            "findings": merged_by_cause(base["findings"]),
            "mends": list(map(self._entry, working)),
            "curedByReachable": any(trial.proposal.settings.get(DOMAIN_RULE) == "reachable" for trial in working),
            "simulated": self._simulated,
            "incomplete": base["incomplete"],
            "warnings": base["warnings"],
        }

    def _mends(self) -> list[MendResult]:
        """The trials that work, best first. If any of them converges, only those that do."""
        findings = _severest_first(self._base.summary)[:_MOST_FINDINGS]
        helping = [
            self._with_hidden_cause_cured(trial, finding)
            for finding in findings
            for trial in self._cures_of(self._base, finding)
        ]
        helping += self._upgraded(helping) if findings else []
        best = _best_own(helping)
        if best and not best.converges and not self._base.converges:
            helping.append(self._extended(best))
        distinct = {repr((trial.changes, trial.added)): trial for trial in helping if self._works(trial)}
        converging = [trial for trial in distinct.values() if trial.converges]
        return sorted(converging or distinct.values(), key=lambda trial: (trial.is_upstream, trial.harm))

    def _upgraded(self, helping: list[MendResult]) -> list[MendResult]:
        """A later release may remove a cause in a way that no finding foresaw, so the newest is tried too."""
        is_tried = any("karpenter.version" in trial.changes and self._works(trial) for trial in helping)
        if is_tried or Release.of(self._scenario.karpenter.version).has(NEWEST):
            return []
        return list(filter(None, [self._try(upgrade_to(NEWEST))]))

    def _cures_of(self, before: MendResult, finding: Json) -> Iterator[MendResult]:
        """The trials in which the finding's cause is gone, even if another then shows."""
        for proposal in proposals_for(finding, before.manifests, self._scenario):
            trial = self._try(proposal if before is self._base else before.proposal.then(proposal))
            if trial and not any(same_cause(finding, left) for left in trial.summary["findings"]):
                yield trial

    def _with_hidden_cause_cured(self, trial: MendResult, finding: Json) -> MendResult:
        """If the finding stays for a cause that was hidden behind the first, the best cure of that is added."""
        hidden = related_findings(finding, trial.summary["findings"])
        if not hidden or any(same_cause(hidden[0], old) for old in self._base.summary["findings"]):
            return trial
        curing = (
            one for one in self._cures_of(trial, hidden[0]) if not related_findings(finding, one.summary["findings"])
        )
        return next((one for one in curing if not one.is_upstream), trial)

    def _try(self, proposal: Proposal) -> MendResult | None:
        changes, added = proposal.as_inputs(self._scenario)
        try:
            scenario, manifests = inputs.load_with_manifests(
                *self._given, *added, set=with_overrides(self._changes, changes), var=self._var
            )
        except InputError:  # a real cluster would refuse it too
            return None
        self._simulated += 1
        return MendResult(proposal, changes, added, _first_run(scenario), manifests)

    def _extended(self, trial: MendResult) -> MendResult:
        """Adds a change for the top finding that is left, again and again, until nothing is stuck.

        A cause that comes back ends it, because two cures are then undoing each other.
        """
        addressed: list[Json] = []
        for _ in range(_MOST_STEPS):
            findings = _severest_first(trial.summary)
            if trial.has_nothing_stuck or not findings or any(same_cause(findings[0], one) for one in addressed):
                break
            addressed.append(findings[0])
            better = _best_own(self._cures_of(trial, findings[0]))
            if better is None:
                break
            trial = better
        return trial

    def _cured(self, trial: MendResult) -> list[Json]:
        """A finding that depends on luck must stay away under other seeds too, under which the base has it."""
        gone = (one for one in self._base.summary["findings"] if not related_findings(one, trial.summary["findings"]))
        paired = PairedRuns(self._base.runs, trial.runs)
        is_cheaper = saves(self._base.summary, trial.summary)
        real = (finding for finding in gone if is_cheaper or finding["code"] != "missed-saving")
        return [finding for finding in real if not depends_on_luck(finding) or _is_cured(finding, paired)]

    def _new_findings(self, trial: MendResult) -> list[Json]:
        return [one for one in trial.summary["findings"] if not related_findings(one, self._base.summary["findings"])]

    def _works(self, trial: MendResult) -> bool:
        """It must end a finding, and neither worsen the verdict nor, short of improving it, bring on a severe one."""
        base = self._base.summary
        if not self._cured(trial) or verdict_rank(trial.summary) > verdict_rank(base):
            return False
        return verdict_rank(trial.summary) < verdict_rank(base) or all(
            one["severity"] != "high" for one in self._new_findings(trial)
        )

    def _entry(self, trial: MendResult) -> Json:
        summary = trial.summary
        return {
            "description": trial.proposal.description,
            "tradeoff": trial.proposal.tradeoff,
            **as_arguments(trial.changes, trial.added),
            "verdict": summary["verdict"],
            "costHourly": summary["cost"]["hourly"],
            "evicted": summary["pods"]["evicted"],
            "cures": _named(self._cured(trial)),
            "leaves": _named(summary["findings"]),
            "brings": _named(self._new_findings(trial)),
            "mergePatches": dict(trial.proposal.patches),
            "upstream": trial.is_upstream,
        }


def _severest_first(summary: Json) -> list[Json]:
    """What keeps the cluster from converging is mended first, even where an outage did more harm."""
    return sorted(merged_by_cause(summary["findings"]), key=severity, reverse=True)


def _named(findings: list[Json]) -> list[Json]:
    return [{"code": finding["code"], "subject": finding["subject"]} for finding in findings]


def _first_run(scenario: Scenario) -> SeededRuns:
    return SeededRuns(scenario, [summary_of(scenario)])


def _is_cured(finding: Json, paired: PairedRuns) -> bool:
    while (conclusion := conclusion_of(paired.falls(finding), MOST_SEEDS)) == "open":
        run_up_to({paired: next_count(len(paired.pairs), MOST_SEEDS)}, in_this_process)
    return conclusion == "real"


def _best_own(trials: Iterable[MendResult]) -> MendResult | None:
    """The best of those that change only what the user owns."""
    return min((trial for trial in trials if not trial.is_upstream), key=lambda trial: trial.harm, default=None)
