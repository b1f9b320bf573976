"""For each finding, propose changes to what the user owns, simulate each, and keep those that work."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sim import inputs
from sim.experiments.mend.cures import proposals_for
from sim.experiments.mend.edits import Proposal
from sim.experiments.mend.pools import REACHABLE
from sim.experiments.trials import akin, badness, severity, summary_of
from sim.inputs.files.yaml_text import dump_yaml
from sim.model.errors import InputError
from sim.model.plain import Json

_MOST_FINDINGS = 6
_MOST_STEPS = 8
"""Of a mend that joins several changes, when curing one cause uncovers the next."""


@dataclass(frozen=True)
class Trial:
    """Simulated from the very `--set` values and manifests that are shown to the user."""

    proposal: Proposal
    changes: dict[str, str]
    added: list[Json]
    summary: Json
    manifests: dict[str, Json]

    @cached_property
    def harm(self) -> tuple[int, ...]:
        severities = [severity(finding) for finding in self.summary["findings"]]
        return badness(self.summary), severities.count(2), severities.count(1), severities.count(0)


def mend(*given: inputs.Input, set: Mapping[str, Any] | None = None, var: Mapping[str, Any] | None = None) -> Json:
    with inputs.rereadable():
        return _Mender(given, dict(set or {}), var).report()


class _Mender:
    def __init__(self, given: Sequence[inputs.Input], changes: dict[str, Any], var: Mapping[str, Any] | None) -> None:
        self._given, self._changes, self._var = given, changes, var
        self._scenario, manifests = inputs.load_with_manifests(*given, set=changes, var=var)
        self._base = Trial(Proposal(""), {}, [], summary_of(self._scenario), manifests)
        self._simulated = 0

    def report(self) -> Json:
        base, findings = self._base.summary, self._base.summary["findings"]
        helping = [trial for finding in findings[:_MOST_FINDINGS] for trial in self._treat(self._base, finding)]
        own = [trial for trial in helping if trial.proposal is not REACHABLE]
        if badness(base) and own and all(badness(trial.summary) for trial in own):
            helping += self._carried_on(min(own, key=lambda trial: trial.harm))
        distinct = {repr((trial.changes, trial.added)): trial for trial in helping if self._works(trial)}
        converging = [trial for trial in distinct.values() if not badness(trial.summary)]
        working = sorted(converging or distinct.values(), key=lambda trial: (trial.proposal is REACHABLE, trial.harm))
        return {
            "verdict": base["verdict"],
            "costHourly": base["cost"]["hourly"],
            "findings": findings,
            "mends": list(map(self._entry, working)),
            "curedByReachable": any(trial.proposal is REACHABLE for trial in working),
            "simulated": self._simulated,
            "warnings": base["warnings"],
        }

    def _treat(self, patient: Trial, finding: Json) -> Iterator[Trial]:
        """The trials in which that cause is gone, even if another then shows."""
        for proposal in proposals_for(finding, patient.manifests):
            trial = self._try(proposal if patient is self._base else patient.proposal.then(proposal))
            if trial and not any(_same_cause(finding, left) for left in trial.summary["findings"]):
                yield trial

    def _try(self, proposal: Proposal) -> Trial | None:
        changes, added = proposal.as_inputs(self._scenario)
        kept = {path: value for path, value in self._changes.items() if path not in changes}
        try:
            scenario, manifests = inputs.load_with_manifests(*self._given, *added, set=kept | changes, var=self._var)
        except InputError:  # a real cluster would refuse it too
            return None
        self._simulated += 1
        return Trial(proposal, changes, added, summary_of(scenario), manifests)

    def _carried_on(self, trial: Trial) -> list[Trial]:
        for _ in range(_MOST_STEPS):
            treated = (t for finding in trial.summary["findings"][:1] for t in self._treat(trial, finding))
            own = [t for t in treated if not REACHABLE.settings.items() <= t.proposal.settings.items()]
            if not own:
                break
            trial = min(own, key=lambda better: better.harm)
            if not badness(trial.summary):
                break
        return [trial]

    def _cured(self, trial: Trial) -> list[Json]:
        return [finding for finding in self._base.summary["findings"] if not akin(finding, trial.summary)]

    def _works(self, trial: Trial) -> bool:
        """It must end a finding, and neither worsen the verdict nor, short of improving it, bring on a severe one."""
        base, cured = self._base.summary, self._cured(trial)
        new = [finding for finding in trial.summary["findings"] if not akin(finding, base)]
        severe = any(finding["severity"] == "high" for finding in new)
        return bool(cured) and (badness(trial.summary), severe) <= (badness(base), False)

    def _entry(self, trial: Trial) -> Json:
        summary = trial.summary
        return {
            "description": trial.proposal.description,
            "set": [f"{path}={value}" for path, value in trial.changes.items()],
            "patch": "---\n".join(map(dump_yaml, trial.added)),
            "verdict": summary["verdict"],
            "costHourly": summary["cost"]["hourly"],
            "evicted": summary["pods"]["evicted"],
            "cures": [{"code": finding["code"], "subject": finding["subject"]} for finding in self._cured(trial)],
            "leaves": [{"code": finding["code"], "subject": finding["subject"]} for finding in summary["findings"]],
            "mergePatches": dict(trial.proposal.patches),
            "upstream": trial.proposal is REACHABLE,
        }


def _same_cause(one: Json, other: Json) -> bool:
    return all(one[part] == other[part] for part in ("cause", "object", "field"))
