"""Builds the summary of a run: its verdict, figures, findings and assumptions, as one JSON document."""

from collections import Counter
from collections.abc import Iterator
from itertools import accumulate

from sim.analysis.bill import cost_of, node_hours
from sim.analysis.figures import Figures, NodeFigures, PodFigures, WaitPercentiles, WorkloadFigures
from sim.analysis.findings import Review
from sim.analysis.phrases import counted, dollars, listed, uncapitalized
from sim.analysis.shortfall import WAITS, Shortfall
from sim.engine import Outcome
from sim.engine.oscillation import Loop
from sim.engine.verdict import RunEnd
from sim.karpenter import TIME_LIMITS_MS
from sim.model.deletion_reasons import DISRUPTIONS
from sim.model.labels import CAPACITY_TYPE, SPOT
from sim.model.plain import Json
from sim.model.releases import NEWEST, is_newer_than_modelled
from sim.model.resources import CPU
from sim.model.scenario import Scenario
from sim.model.units import SECOND, format_duration, format_rounded_duration
from sim.state.cluster import Cluster
from sim.state.pending import pending_pods

_UNFINISHED = {
    "pending": ("pod", "pending"),
    "drifted": ("node", "still drifted"),
    "draining": ("node", "still draining"),
    "missing": ("node", "missing from a static NodePool"),
}
_NOTHING_SIMULATED = (
    "No pod and no node ever existed, so this run proves nothing. "
    "Add workloads, or give --probe to try each NodePool with a small one."
)


def summarize(scenario: Scenario, outcome: Outcome, review: Review) -> Json:
    unmatched = [f"accept {entry} matches no finding" for entry in review.summary["unmatchedAccept"]]
    return {
        "name": scenario.name,
        "seed": scenario.seed,
        "status": "finished",
        "digest": outcome.digest,
        **_verdict(scenario, outcome.cluster, review),
        **_with_shortfalls(figures_of(outcome.cluster, scenario.cloud.discount), review.shortfalls).to_dict(),
        "shortSeconds": max((seconds(one.waits_ms.total()) for one in review.shortfalls.values()), default=None),
        "nodeHours": node_hours(scenario, outcome.cluster),
        **review.summary,
        "lookups": outcome.counters.to_dict(),
        "computeTime": _compute_time(outcome) if scenario.karpenter.compute_time == "calibrated" else None,
        "assumptions": [*_price_assumptions(scenario, outcome), *scenario.assumptions, *outcome.assumptions],
        "unmodelled": list(scenario.unmodelled),
        "incomplete": list(scenario.incomplete),
        "warnings": [*scenario.warnings, *outcome.warnings, *unmatched],
    }


def _verdict(scenario: Scenario, cluster: Cluster, review: Review) -> Json:
    ending, is_empty = review.ending, _simulated_nothing(scenario, cluster)
    settled_ms = max(ending.last_change_ms, ending.last_input_ms)
    return {
        "verdict": ending.verdict,
        "headline": " ".join(_headline(scenario, review, settled_ms, is_empty=is_empty)),
        "simulatedNothing": is_empty,
        "simulatedSeconds": seconds(ending.end_ms),
        "lastInputSeconds": seconds(ending.last_input_ms),
        "convergedAtSeconds": seconds(settled_ms) if ending.verdict == "converged" else None,
        "owed": ending.outstanding,
        "work": ending.work,
        "timers": ending.timers,
        "loop": _loop(ending.loop) if ending.loop else None,
    }


def _simulated_nothing(scenario: Scenario, cluster: Cluster) -> bool:
    """Whether no pod and no node ever existed. The ledger counts only Karpenter's nodes."""
    ledger = cluster.ledger
    return not (
        ledger.pods_peak or ledger.instances_peak or cluster.pods or cluster.nodes.by_id or scenario.initial.nodes
    )


def _loop(loop: Loop) -> Json:
    return {
        "periodSeconds": seconds(loop.period_ms),
        "costPerDay": round(loop.dollars_a_day, 2),
        "firstEvent": loop.first_event,
        "lastEvent": loop.last_event,
    }


def _headline(scenario: Scenario, review: Review, settled_ms: int, *, is_empty: bool) -> Iterator[str]:
    """The sentences that follow the verdict: the state at the end, and then whatever limits what the run shows."""
    ending, accepted = review.ending, len(review.summary["accepted"])
    state = _NOTHING_SIMULATED if is_empty else _final_state(ending, review.summary["findings"])
    yield f"Apart from {counted(accepted, 'accepted finding')}, {uncapitalized(state)}" if accepted else state
    if ending.end_ms < scenario.last_input_ms:
        end, last = format_duration(ending.end_ms), format_duration(scenario.last_input_ms)
        yield f"The run ended at {end}, but its inputs go on until {last}, and the rest were not simulated."
    elif ending.verdict == "converged" and not is_empty:
        yield f"The cluster settled {format_rounded_duration(settled_ms - ending.last_input_ms)} after the last input."
    for version in dict.fromkeys(settings.version for settings in scenario.karpenter_settings):
        if is_newer_than_modelled(version):
            yield f"Karpenter {version} is newer than karpsim knows, and was simulated as {NEWEST}."
    if scenario.incomplete:
        yield "The input is incomplete, so the real cluster may differ."


def _final_state(ending: RunEnd, findings: list[Json]) -> str:
    if loop := ending.loop:
        period = format_rounded_duration(loop.period_ms)
        return (
            f"The cluster comes back to the same state every {period}, and costs {dollars(loop.dollars_a_day)} a day."
        )
    if ending.work and not any(finding["severity"] == "high" for finding in findings):
        return f"Nothing is stuck. The run ended at {format_duration(ending.end_ms)} during {_routine_work(ending)}."
    if ending.work:
        return f"Time ran out at {format_duration(ending.end_ms)} with work under way: {ending.work[0]}."
    if ending.outstanding:
        unfinished = " and ".join(_describe_unfinished(what, count) for what, count in ending.outstanding.items())
        return f"{unfinished}, and nothing is under way to change that."
    return "No pods are pending, and no nodes are drifted or draining."


def _routine_work(ending: RunEnd) -> str:
    unfinished = listed(_describe_unfinished(what, count) for what, count in ending.outstanding.items())
    return f"routine work: {unfinished or ending.work[0]}"


def _describe_unfinished(what: str, count: int) -> str:
    noun, state = _UNFINISHED[what]
    return f"{counted(count, noun, 'is', 'are')} {state}"


def figures_of(cluster: Cluster, discount: float = 0) -> Figures:
    ledger = cluster.ledger
    running = [node for node in cluster.nodes if node.is_billed]
    return Figures(
        events=cluster.seq,
        pods=_pods(cluster),
        nodes=NodeFigures(
            launched=ledger.launched,
            running=len(running),
            drifted=sum(node.drifted for node in running),
            peak=ledger.instances_peak,
            cpu=_whole(sum(node.claim.capacity.get(CPU, 0) for node in running if node.claim) / 1000),
            failed_launches=ledger.failed_launches,
            peak_disrupting=ledger.disrupting_peak,
        ),
        disruptions={reason: ledger.deletions[reason] for reason in DISRUPTIONS},
        cost=cost_of(cluster, discount),
        workloads=_workloads(cluster),
    )


def _pods(cluster: Cluster) -> PodFigures:
    ledger, unbound = cluster.ledger, cluster.unbound
    waits = ledger.waits_ms + Counter(
        cluster.now_ms - max(0, pod.spec.created_ms) for pod in unbound.values() if not pod.shape.is_daemon
    )
    return PodFigures(
        created=ledger.pods_created,
        running=sum(
            p.active and p.key not in unbound and not (p.shape.is_daemon or p.lacks_address)
            for p in cluster.pods.values()
        ),
        pending=len(pending_pods(cluster)),
        evicted=ledger.pods_evicted,
        lost=ledger.pods_lost,
        peak=ledger.pods_peak,
        wait_seconds=WaitPercentiles(p50=seconds(_percentile(waits, 50)), p99=seconds(_percentile(waits, 99))),
        pending_reasons=dict(Counter(pod.refusal for pod in unbound.values() if pod.refusal).most_common(20)),
    )


def _percentile(counts: Counter[int], percent: int) -> int:
    values, total = sorted(counts), counts.total()
    reached = accumulate(counts[value] for value in values)
    return next((value for value, seen in zip(values, reached, strict=True) if seen * 100 >= percent * total), 0)


def _workloads(cluster: Cluster) -> dict[str, WorkloadFigures]:
    """The figures of each workload. A CronJob stands for all of its Jobs."""
    found: dict[str, WorkloadFigures] = {}
    for key, workload in sorted(cluster.workloads.items()):
        parent = workload.spec.parent if workload.spec else ""
        entry = found.setdefault(parent or key, WorkloadFigures())
        entry.desired += workload.desired
        entry.ready += workload.ready
        entry.evicted += workload.evicted
        if not parent:
            entry.lowest_ready = workload.lowest_ready
    return found


def _with_shortfalls(figures: Figures, shortfalls: dict[str, Shortfall]) -> Figures:
    for key, shortfall in shortfalls.items():
        entry = figures.workloads[key]
        entry.short_seconds = seconds(shortfall.waits_ms.total())
        entry.short_seconds_by_wait = {wait: seconds(shortfall.waits_ms[wait]) for wait in WAITS}
        entry.overloaded_seconds, entry.peak_needed = seconds(shortfall.overloaded_ms), shortfall.peak_needed
    return figures


def _compute_time(outcome: Outcome) -> Json:
    return {
        controller: {
            "longestSeconds": seconds(outcome.counters.longest_ms.get(controller, 0)),
            "limitSeconds": seconds(limit_ms),
            "timeouts": outcome.counters.timeouts.get(controller, 0),
        }
        for controller, limit_ms in TIME_LIMITS_MS.items()
    }


def _price_assumptions(scenario: Scenario, outcome: Outcome) -> list[str]:
    price_list, cluster = outcome.provider.cloud.price_list, outcome.cluster
    if not price_list:
        names = ", ".join(catalog.name for catalog in scenario.catalogs)
        found = [f"prices are those of InstanceCatalog {names}, whose region and date are as its author chose"]
    else:
        found, band = [f"prices are {price_list}"], outcome.provider.cloud.spot_price_band
        if any(pool.node_requirements[CAPACITY_TYPE].has(SPOT) for pool in cluster.pools.values()):
            found.append(
                f"spot costs {scenario.cloud.spot_discount:.0%} less than on-demand, give or take a little by zone, "
                f"and a spot launch takes any offering within {band - 1:.0%} of the cheapest"
            )
    if applied := {match.overlay.name for some in outcome.provider.cloud.overlays().matches.values() for match in some}:
        found.append(f"NodeOverlays change Karpenter's decisions, and not the bill: {', '.join(sorted(applied))}")
    if unpriced := sum(1 for node in cluster.nodes if node.claim and node.launched and not node.price):
        found.append(f"{unpriced} of Karpenter's nodes have no offering in the catalog, and count as costing nothing")
    return found


def seconds(length_ms: int) -> float:
    return _whole(length_ms / SECOND)


def _whole(number: float) -> float:
    return int(number) if number.is_integer() else number
