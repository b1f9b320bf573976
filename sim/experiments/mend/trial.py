"""What one simulated change did to a finding, and at what price."""

from dataclasses import dataclass

from sim.analysis.phrases import HOURS_A_MONTH, called, counted, dollars, duration, listed
from sim.experiments.mend.cures import has_cures
from sim.experiments.mend.edits import Proposal, as_arguments
from sim.experiments.trials import depends_on_luck, related_findings, severity, verdict_rank
from sim.model.plain import Json
from sim.model.scenario import Scenario
from sim.model.units import HOUR, SECOND

_LEAST_SAVING = 0.01
"""The share of the hourly cost below which a change counts as saving nothing."""


@dataclass(frozen=True)
class Trial:
    """One change, and the summaries of the runs without and with it."""

    proposal: Proposal
    changes: dict[str, str]
    added: list[Json]
    scenario: Scenario
    manifests: dict[str, Json]
    before: Json
    after: Json

    @property
    def extra_hourly(self) -> float:
        return float(round(self.after["cost"]["hourly"] - self.before["cost"]["hourly"], 4))

    @property
    def saves(self) -> bool:
        return saves(self.before, self.after)

    @property
    def new_findings(self) -> list[Json]:
        """Those that the run did not have before, or had only in a milder form."""
        return [
            one
            for one in self.after["findings"]
            if all(severity(old) < severity(one) for old in same_findings(one, self.before))
        ]

    def helps(self, finding: Json) -> bool:
        """It must not worsen the verdict, nor trade the finding for a severe one or for another of the same code."""
        is_traded = related_findings(finding, self.new_findings) and finding["code"] != "missed-saving"
        if verdict_rank(self.after) > verdict_rank(self.before) or is_traded:
            return False
        if any(one["severity"] == "high" for one in self.new_findings):
            return False
        return self.saves if finding["code"] == "missed-saving" else not remains(finding, self.after)

    def uncovered(self, finding: Json) -> Json | None:
        """The finding that took this one's place, because its cause was hidden behind the one that was cured."""
        affected = set(finding["affected"])
        hidden = (one for one in self.new_findings if affected & set(one["affected"]) and has_cures(one))
        worth = (one for one in hidden if one["code"] == finding["code"] or one["severity"] == "high")
        return None if remains(finding, self.after) else next(worth, None)

    def changes_nothing(self, finding: Json) -> bool:
        if finding["code"] == "missed-saving":
            return not self.saves and not self.uncovered(finding)
        return bool(sum(one["size"] for one in same_findings(finding, self.after)) >= finding["size"])

    def proof(self, finding: Json, *, is_cut: bool) -> Json:
        evictions = self.after["pods"]["evicted"] - self.before["pods"]["evicted"]
        results = ["ends the finding"] if not remains(finding, self.after) else []
        if self.after["verdict"] != self.before["verdict"]:
            verdict = self.after["verdict"]
            results.append("lets the cluster converge" if verdict == "converged" else f"leaves the cluster {verdict}")
        results.append(self._price(finding))
        if evictions > 0:
            results.append(f"adds {counted(evictions, 'eviction')}")
        if codes := [one["code"] for one in self.new_findings if not self._is_chance(one, finding)]:
            results.append(f"brings the {'finding' if len(set(codes)) == 1 else 'findings'} {listed(codes)}")
        subject = f"Over the first {duration(self.after['simulatedSeconds'])}, that" if is_cut else "That"
        return {
            "change": self.proposal.description,
            "effect": f"{subject} {listed(results, most=5)}.",
            "tradeoff": self.proposal.tradeoff,
            **as_arguments(self.changes, self.added),
            "verdict": self.after["verdict"],
            "costHourly": self.after["cost"]["hourly"],
            "extraHourly": self.extra_hourly,
            "extraEvictions": evictions,
        }

    def _is_chance(self, new: Json, finding: Json) -> bool:
        """Any change moves the kinds of mishap that the run already had to other workloads."""
        is_near = {*finding["affected"], *self.proposal.keys} & {*new["affected"]}
        return (
            depends_on_luck(new) and not is_near and any(new["code"] == one["code"] for one in self.before["findings"])
        )

    def _price(self, finding: Json) -> str:
        """In a cluster of several pools, chance moves the others' cost, so a cure's own pool is quoted if it rose."""
        spent_before, spent_after = (summary["cost"]["byNodePool"] for summary in (self.before, self.after))
        pool = finding["object"].removeprefix("nodepool/")
        seconds = self.after["simulatedSeconds"]
        is_comparable = seconds and seconds == self.before["simulatedSeconds"] and len(spent_after) > 1
        if is_comparable and finding["code"] != "missed-saving" and self.extra_hourly < 0:
            extra = (spent_after.get(pool, 0) - spent_before.get(pool, 0)) * HOUR / (seconds * SECOND)
            if round(extra, 3) > 0:
                return f"{_cost_in_words(extra)} in {called(finding['object'])}"
        return _cost_in_words(self.extra_hourly)


def saves(before: Json, after: Json) -> bool:
    return bool(after["cost"]["hourly"] < (1 - _LEAST_SAVING) * before["cost"]["hourly"])


def same_findings(finding: Json, summary: Json) -> list[Json]:
    return [one for one in related_findings(finding, summary["findings"]) if one["cause"] == finding["cause"]]


def remains(finding: Json, summary: Json) -> bool:
    return bool(same_findings(finding, summary))


def _cost_in_words(extra_hourly: float) -> str:
    if not extra_hourly:
        return "costs the same"
    amount = f"{dollars(abs(extra_hourly))} an hour (${abs(extra_hourly) * HOURS_A_MONTH:,.0f} a month)"
    return f"costs {amount} more" if extra_hourly > 0 else f"saves {amount}"
