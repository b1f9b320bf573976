"""A run's summary, for a person: the verdict first, then what is wrong, then the figures."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from sim.analysis.phrases import counted, dollars, domain_counts, duration
from sim.cli.output import Line, Styled, bullets, labelled, left_out, paragraph, section, table
from sim.model.plain import Json

if TYPE_CHECKING:
    from sim.analysis.figures import CostFigures, Figures, NodeFigures, PodFigures, WorkloadFigures

_COLOURS = {"converged": "green", "stuck": "red", "oscillating": "red", "unsettled": "yellow"}
_MOST_ROWS = 10


def summary_lines(summary: Json) -> Iterator[Line]:
    from sim.analysis.figures import Figures  # not at the top, as msgspec would slow down --help

    title = f"Run {summary['run']} ({summary['name']}, seed {summary['seed']})"
    extent = f"{duration(summary['simulatedSeconds'])} simulated, {counted(summary['events'], 'event')}"
    if summary["verdict"] is None:
        yield Styled("UNFINISHED: It was stopped or is still going, so it has no verdict.", "yellow")
        yield f"{title}: {extent} so far"
        return
    figures = Figures.from_summary(summary)
    is_doubtful = summary["verdict"] == "converged" and (summary.get("simulatedNothing") or summary.get("incomplete"))
    for line in paragraph(f"{summary['verdict'].upper()}: {summary['headline']}", ""):
        yield Styled(line, "yellow" if is_doubtful else _COLOURS.get(summary["verdict"]))
    for sign in summary.get("incomplete", ()):  # runs that earlier releases stored lack the key
        yield from (Styled(line, "yellow") for line in paragraph(sign, "INCOMPLETE: "))
    yield f"{title}: {extent}"
    yield from section("Findings", finding_lines(summary["findings"]))
    yield from section("Accepted", finding_lines(summary.get("accepted", [])))
    yield from section("Why pods are pending", _pending(figures.pods.pending_reasons))
    yield from section("Topology constraints", _constraints(summary["constraints"]))
    yield ""
    yield from labelled(_figures(figures, summary.get("nodeHours")), 13)
    yield from section("Workloads that are short of pods", _short_workloads(figures.workloads))
    yield from section("Under way at the end", bullets(summary["work"]))
    yield from section("Scheduled after the run ended", bullets(summary["timers"]))
    yield from section("Not modelled", bullets(summary["unmodelled"]))
    yield from section("Assumptions", bullets(summary["assumptions"]))
    yield from section("Expectations", _expectations(summary["expectations"]))


def finding_lines(findings: list[Json], most: int = _MOST_ROWS) -> Iterator[Line]:
    for finding in findings[:most]:
        yield Styled(f"  {finding['code']}  {finding['subject']}", "yellow")
        yield from paragraph(finding["message"], "    ")
        if finding.get("reason"):
            yield from paragraph(finding["reason"], "    Accepted because: ")
        elif finding.get("advice"):
            yield from paragraph(finding["advice"], "    Advice: ")
    yield from left_out(len(findings), most)


def _pending(reasons: dict[str, int]) -> Iterator[Line]:
    for reason, pods in list(reasons.items())[:_MOST_ROWS]:
        yield from paragraph(reason, f"  {counted(pods, 'pod')}: ")
    yield from left_out(len(reasons), _MOST_ROWS)


def _constraints(constraints: list[Json]) -> Iterator[Line]:
    worst_first = sorted(constraints, key=lambda constraint: constraint["status"] == "satisfied")
    rows = [(c["status"], c["subject"], c["type"], c["topologyKey"], domain_counts(c["counts"])) for c in worst_first]
    yield from table(("STATUS", "SUBJECT", "TYPE", "KEY", "PODS"), rows[:_MOST_ROWS], "  ")
    yield from left_out(len(rows), _MOST_ROWS)


def _figures(figures: "Figures", hours: Json | None) -> Iterator[tuple[str, str]]:
    nodes, cost = figures.nodes, figures.cost
    yield "Pods", _pods(figures.pods)
    yield "Nodes", _nodes(nodes)
    if disruptions := _nonzero(figures.disruptions):
        yield "Disruptions", f"{disruptions}; at most {nodes.peak_disrupting:,} at once"
    yield "Cost", _cost(cost)
    if cost.over_history is not None:
        yield "History", f"{dollars(cost.over_history)} over the recorded period, after any warm-up"
    if hours:
        yield "Node-hours", f"{hours['simulated']:,g} simulated, {hours['real']:,g} recorded ({hours['error']:+.1%})"


def _pods(pods: "PodFigures") -> str:
    now = f"{pods.running:,} running, {pods.pending:,} pending"
    past = {"created": pods.created, "evicted": pods.evicted, "lost": pods.lost, "at peak": pods.peak}
    waits = f"wait p50 {duration(pods.wait_seconds.p50)}, p99 {duration(pods.wait_seconds.p99)}"
    return _joined(now, _nonzero(past), waits)


def _nodes(nodes: "NodeFigures") -> str:
    now = f"{nodes.running:,} running with {nodes.cpu:,} CPUs"
    if nodes.drifted:
        now += f", {nodes.drifted:,} drifted"
    past = {"launched": nodes.launched, "failed to launch": nodes.failed_launches, "at peak": nodes.peak}
    return _joined(now, _nonzero(past))


def _cost(cost: "CostFigures") -> str:
    text = f"{dollars(cost.hourly)} an hour at the end; {dollars(cost.total)} in all"
    pools = [f"{pool} {dollars(spent)}" for pool, spent in cost.by_node_pool.items()]
    return f"{text} ({', '.join(pools)})" if len(pools) > 1 else text


def _short_workloads(workloads: dict[str, "WorkloadFigures"]) -> Iterator[Line]:
    rows = [(key, w.desired, w.ready, w.evicted) for key, w in workloads.items() if w.is_short_of_pods]
    yield from table(("WORKLOAD", "DESIRED", "READY", "EVICTED"), rows[:_MOST_ROWS], "  ")
    yield from left_out(len(rows), _MOST_ROWS)


def _expectations(checks: list[Json]) -> Iterator[Line]:
    yield from (Styled(f"  FAILED: {check['message']}", "red") for check in checks if not check["held"])
    if held := sum(check["held"] for check in checks):
        yield f"  {held} of {len(checks)} held"


def _nonzero(figures: dict[str, int]) -> str:
    return ", ".join(f"{number:,} {name}" for name, number in figures.items() if number)


def _joined(*parts: str) -> str:
    return "; ".join(filter(None, parts))
