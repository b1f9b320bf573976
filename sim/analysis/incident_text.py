"""A summary's incidents and churn in words, for the terminal and the report alike."""

from collections import Counter
from collections.abc import Iterator

from sim.analysis.phrases import called, counted, duration, listed
from sim.model.plain import Json

_WEIGHT_OF_NO_POD = 4
"""A second with no ready pod is as bad as this many more in which a workload is only short."""
_FEWEST_EVICTIONS_TO_REMARK = 50
_BRIEF_DELAY_SECONDS = 60
_LONG_DELAY_SECONDS = 600
_NOUNS = {"interruption": "interruption wave", "node-failure": "node failure"}
_REMOVED_BY = {
    "underutilized": "consolidation",
    "empty": "consolidation",
    "drifted": "drift",
    "expired": "expiry",
    "interrupted": "interruptions",
    "unhealthy": "node repair",
}


def length_of(incident: Json, summary: Json) -> float:
    """In seconds, until it recovered or the run ended."""
    recovered = incident["recoveredAfterSeconds"]
    return float(summary["simulatedSeconds"] - incident["atSeconds"] if recovered is None else recovered)


def worst_first(summary: Json) -> list[Json]:
    """By how long each incident lasted, and for how long it kept workloads short of pods."""

    def harm(incident: Json) -> float:
        short = sum(one["shortSeconds"] + _WEIGHT_OF_NO_POD * one["downSeconds"] for one in incident["workloads"])
        return float(length_of(incident, summary) + short)

    return sorted(summary.get("incidents", ()), key=harm, reverse=True)


def outcome(incident: Json) -> str:
    recovered = incident["recoveredAfterSeconds"]
    if recovered is None:
        return "not recovered by the end"
    return f"recovered after {duration(recovered)}" if recovered else "left no workload short"


def account(incident: Json) -> str:
    """Which workloads it hurt, and what kept the recovery waiting. A second delay is told if it was long too."""
    first, second = incident["heldBy"][:1], incident["heldBy"][1:2]
    delays = first + [one for one in second if one["seconds"] >= max(_LONG_DELAY_SECONDS, first[0]["seconds"] / 2)]
    return " ".join([*_harm(incident["workloads"]), *map(_delay, delays, (True, False))])


def _harm(workloads: list[Json]) -> Iterator[str]:
    if not workloads:
        return
    worst = max(workloads, key=lambda one: one["shortSeconds"])
    name, length = called(worst["workload"]), duration(worst["shortSeconds"])
    if len(workloads) == 1:
        yield f"{name} was short for {length}, with as few as {worst['lowestReady']} of {worst['desired']} pods ready."
        return
    down = sum(bool(one["downSeconds"]) for one in workloads)
    to_zero = f", {down:,} of them to no ready pod" if down else ""
    yield f"{len(workloads):,} workloads fell short{to_zero}; {name} for the longest, {length}."


def _delay(delay: Json, is_first: bool) -> str:
    """A stuck run ends at once, so the length of a delay that has only just begun says nothing."""
    others = [*map(called, delay["workloads"][1:])]
    likewise = f" The same held {listed(others)}." if others else ""
    subject, also = ("Recovery", "") if is_first else ("It", "also ")
    length = duration(delay["seconds"])
    if not delay["ongoing"]:
        held = f"{also}waited for {length}"
    elif delay["seconds"] < _BRIEF_DELAY_SECONDS:
        held = f"is {also}held up"
    else:
        held = f"has {also}been waiting for {length}"
    return f"{subject} {held}: {delay['message']}.{likewise}"


def the_rest(incidents: list[Json]) -> str:
    """One sentence for the incidents that are not told one by one."""
    kinds = Counter(incident["kind"] for incident in incidents)
    counts = listed((counted(count, _NOUNS.get(kind, kind)) for kind, count in kinds.most_common()), most=len(kinds))
    lengths = [one["recoveredAfterSeconds"] for one in incidents if one["recoveredAfterSeconds"] is not None]
    parts = [f"the slowest of these recovered after {duration(max(lengths))}"] if lengths else []
    if unfinished := len(incidents) - len(lengths):
        parts.append(f"{unfinished:,} had not recovered by the end")
    return f"Also {counts}: {', and '.join(parts)}."


def churn(summary: Json) -> str:
    """A remark on evictions and launches, if the run moved each pod or replaced each node about once or more."""
    pods, nodes = summary["pods"], summary["nodes"]
    per_pod = pods["evicted"] / max(1, pods["peak"])
    per_node = nodes["launched"] / max(1, nodes["peak"])
    if pods["evicted"] < _FEWEST_EVICTIONS_TO_REMARK or (per_pod < 1 and per_node < 2):
        return ""
    removals: Counter[str] = Counter()
    for reason, count in summary["disruptions"].items():
        removals[_REMOVED_BY.get(reason, reason)] += count
    text = (
        f"In {duration(summary['simulatedSeconds'])} there were {pods['evicted']:,} evictions ({per_pod:,.1f} for each "
        f"pod at the peak) and {nodes['launched']:,} launches ({per_node:,.1f} for each node at the peak)."
    )
    if not removals.total():
        return text
    cause, count = removals.most_common(1)[0]
    return f"{text} {count / removals.total():.0%} of the node disruptions were due to {cause}."
