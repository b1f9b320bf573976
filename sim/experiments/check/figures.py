"""What a change does to cost, evictions and shortfalls over the paired seeds, and how much of that is noise."""

import re
from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from sim.analysis.phrases import HOURS_A_MONTH
from sim.experiments.paired import FIRST_SEEDS, PairedRuns
from sim.experiments.sweep.measures import cost_until
from sim.experiments.sweep.statistics import mean_of
from sim.model.errors import InputError
from sim.model.plain import Json
from sim.model.units import HOUR, SECOND

MATERIAL = 0.05
"""A change of cost by this share of the bill is worth the title."""
_LONGER_SHORTFALL_SECONDS = 300
"""Luck moves a shortfall by about the time that one node takes to start, which is less than this."""

_LIMIT = re.compile(r"(?P<percent>\d+(\.\d+)?) ?%|\$?(?P<dollars>(\d{1,3}(,\d{3})+|\d+)(\.\d+)?)")


class CostLimit(NamedTuple):
    """The most that a change may add to the bill, as a share of it or in dollars a month."""

    share: float = 0
    dollars_a_month: float = 0

    @classmethod
    def parse(cls, text: str) -> "CostLimit":
        match = _LIMIT.fullmatch(text.strip())
        if not match:
            raise InputError("must be a percentage or dollars a month, such as 10% or 500", "--max-cost-rise")
        return cls(float(match["percent"] or 0) / 100, float((match["dollars"] or "0").replace(",", "")))

    def __str__(self) -> str:
        return f"{self.share * 100:g}%" if self.share else f"${self.dollars_a_month:,g} a month"

    def excesses(self, rates: Sequence[tuple[float, float]]) -> list[float]:
        """By how many dollars an hour each seed's rise is above the limit."""
        allowed = self.dollars_a_month / HOURS_A_MONTH
        return [round(after - before * (1 + self.share) - allowed, 5) for before, after in rates]


def final_rates(runs: PairedRuns) -> list[tuple[float, float]]:
    """Dollars an hour without and with the change, under each seed, once the cluster has settled."""
    return [(before["cost"]["hourly"], after["cost"]["hourly"]) for before, after in runs.pairs]


def billed_rates(runs: PairedRuns, at_ms: int) -> list[tuple[float, float]]:
    """The rates that make the bill. Under a load that varies, they are averages, and not those of the last instant."""
    scenario = runs.before.scenario
    if scenario.last_input_ms <= at_ms and not scenario.follows_a_schedule:
        return final_rates(runs)
    spent = (_Spending.of(*pair, at_ms) for pair in runs.pairs)
    averages = [(one.hourly, one.hourly + one.extra / one.hours) for one in spent if one.hours > 0]
    return averages or final_rates(runs)


class _Spending(NamedTuple):
    """What a change adds to the cost of a run. Of the two runs, the one that ended sooner goes on at its last rate."""

    hourly: float
    """The average rate without the change."""
    extra: float
    hours: float
    """The time after the change that was costed. A warm-up is not."""

    @classmethod
    def of(cls, before: Json, after: Json, at_ms: int) -> "_Spending":
        last = max(before, after, key=lambda run: run["simulatedSeconds"])
        end, costed = last["simulatedSeconds"] * SECOND / HOUR, last["costSeconds"]["total"] * SECOND / HOUR
        (first, _), (second, _) = (cost_until(run, last["simulatedSeconds"]) for run in (before, after))
        return cls(costed and first / costed, second - first, min(costed, end - at_ms / HOUR))


def is_clearly_positive(values: Sequence[float]) -> bool:
    """Whether the mean is above 0 by more than its noise, which too few seeds cannot measure."""
    return fmean(values) > (_noise(values) or 0)


def _noise(values: Sequence[float]) -> float | None:
    """Half the width of the 95% interval of the mean."""
    estimate = mean_of(values)
    return None if estimate.high is None or len(values) < FIRST_SEEDS else round(estimate.high - estimate.mean, 6)


def bill_change(rates: Sequence[tuple[float, float]]) -> Json:
    rises = [after - before for before, after in rates]
    before = fmean(before for before, _ in rates)
    rise, noise = fmean(rises), _noise(rises)
    return {
        "monthlyBefore": round(before * HOURS_A_MONTH, 2),
        "extraMonthly": round(rise * HOURS_A_MONTH, 2),
        "noiseMonthly": noise and round(noise * HOURS_A_MONTH, 2),
        "share": round(rise / before, 4) if before else None,
        "material": abs(rise) > max(MATERIAL * before, noise or 0),
    }


def cost_of(runs: PairedRuns, at_ms: int) -> Json:
    before, after = map(fmean, zip(*final_rates(runs), strict=True))
    spent = [_Spending.of(*pair, at_ms) for pair in runs.pairs]
    return {
        "hourlyBefore": round(before, 6),
        "hourlyAfter": round(after, 6),
        "extraHourly": round(after - before, 6),
        "extraTotal": round(fmean(one.extra for one in spent), 6),
        "overSeconds": round(fmean(one.hours for one in spent) * HOUR / SECOND),
        **bill_change(billed_rates(runs, at_ms)),
    }


def evictions_of(runs: PairedRuns) -> Json:
    rises = runs.rises(lambda summary: summary["pods"]["evicted"])
    extra: Counter[str] = Counter()
    for before, after in runs.pairs:
        extra.update(_evicted(after))
        extra.subtract(_evicted(before))
    means = {key: round(count / len(rises)) for key, count in extra.most_common()}
    by_workload = {key: mean for key, mean in means.items() if mean > 0}
    return {"extra": round(fmean(rises)), "noise": _noise(rises), "byWorkload": by_workload}


def shortfalls_of(runs: PairedRuns) -> list[Json]:
    """The workloads that the change leaves short of pods for much longer, the worst first."""
    pairs, found = runs.pairs, []
    for key in pairs[0][1]["workloads"] if pairs else ():
        before, after = (fmean(_short_seconds(run, key) for run in side) for side in zip(*pairs, strict=True))
        if after - before > max(_LONGER_SHORTFALL_SECONDS, before / 2):
            found.append({"workload": key, "secondsBefore": round(before), "secondsAfter": round(after)})
    return sorted(found, key=lambda one: one["secondsBefore"] - one["secondsAfter"])


def _short_seconds(summary: Json, key: str) -> float:
    return summary["workloads"].get(key, {}).get("shortSeconds") or 0


def _evicted(summary: Json) -> dict[str, int]:
    return {key: one["evicted"] for key, one in summary["workloads"].items() if not key.startswith("daemonset/")}
