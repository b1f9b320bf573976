"""A run's summary, for a person: the verdict first, then what happened and what is wrong, then the figures."""

import sys
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from sim.analysis import incident_text
from sim.analysis.finding_text import minor_findings_line, proof_line
from sim.analysis.phrases import counted, dollars, domain_counts, duration, instant, listed
from sim.cli.output import Line, Styled, bullets, labelled, left_out, paragraph, section, table
from sim.model.plain import Json

if TYPE_CHECKING:
    from sim.analysis.figures import CostFigures, Figures, NodeFigures, PodFigures, WorkloadFigures

_COLOURS = {"converged": "green", "stuck": "red", "oscillating": "red", "unsettled": "yellow"}
_LABEL_WIDTH = 13
_MOST_ROWS = 10
_MOST_ALIKE = 2
_SCREEN_COLUMNS, _SCREEN_ROWS = 120, 50
_OMITTED = {"accepted": "accepted finding", "unmodelled": "unmodelled feature", "assumptions": "assumption"}
_MOST_ROWS_UNABRIDGED = 60
_ABRIDGEMENTS = ((3, 3), (2, 3), (1, 3), (1, 2), (1, 1))
"""How many incidents and findings are told in full. The first that fits the screen is taken."""


def summary_lines(summary: Json, *, whole: bool = False) -> list[Line]:
    """A summary that is much longer than a screen is abridged to one, unless `whole` is set."""
    from sim.analysis.figures import Figures  # not at the top, as msgspec would slow down --help

    opening = [*_opening(summary)]
    if summary["verdict"] is None:
        return opening
    figures = Figures.from_summary(summary)
    lines = [*opening, *_in_full(summary, figures, sys.maxsize if whole else _MOST_ROWS)]
    if whole or _rows(lines) <= _MOST_ROWS_UNABRIDGED:
        return lines
    for incidents, findings in _ABRIDGEMENTS:
        lines = [*opening, *_abridged(summary, figures, incidents, findings)]
        if _rows(lines) <= _SCREEN_ROWS:
            break
    return lines


def _rows(lines: list[Line]) -> int:
    return sum(1 + (len(line if isinstance(line, str) else line.text) - 1) // _SCREEN_COLUMNS or 1 for line in lines)


def _opening(summary: Json) -> Iterator[Line]:
    title = f"Run {summary['run']} ({summary['name']}, seed {summary['seed']})"
    extent = f"{duration(summary['simulatedSeconds'])} simulated, {counted(summary['events'], 'event')}"
    if summary["verdict"] is None:
        yield Styled("UNFINISHED: It was stopped or is still going, so it has no verdict.", "yellow")
        yield f"{title}: {extent} so far"
        return
    is_doubtful = summary["verdict"] == "converged" and (summary.get("simulatedNothing") or summary.get("incomplete"))
    for line in paragraph(f"{summary['verdict'].upper()}: {summary['headline']}", ""):
        yield Styled(line, "yellow" if is_doubtful else _COLOURS.get(summary["verdict"]))
    for sign in summary.get("incomplete", ()):  # runs that earlier releases stored lack the key
        yield from (Styled(line, "yellow") for line in paragraph(sign, "INCOMPLETE: "))
    yield f"{title}: {extent}"


def _abridged(summary: Json, figures: "Figures", incidents: int, findings: int) -> Iterator[Line]:
    told, others = summary["findings"][:findings], summary["findings"][findings:]
    codes = _nonzero(Counter(finding["code"] for finding in others))
    yield from section("Incidents", _incidents(summary, incidents))
    rest = f"{f'Also {codes}. ' if codes else ''}{minor_findings_line(summary)}"
    yield from section("Findings", [*finding_lines(told), *(paragraph(rest) if rest else ())])
    yield ""
    yield from labelled(_figures(figures, summary), _LABEL_WIDTH)
    if statuses := _nonzero(Counter(constraint["status"] for constraint in summary["constraints"])):
        yield from labelled([("Constraints", statuses)], _LABEL_WIDTH)
    yield from section("Expectations", _expectations(summary["expectations"]))
    omitted = [counted(len(summary[key]), noun) for key, noun in _OMITTED.items() if summary.get(key)]
    run = f" {summary['run']}" if summary["run"] else ""
    yield ""
    yield from paragraph(f"`karpsim show{run} --all` has the rest, with {listed(omitted)}.", "")


def _in_full(summary: Json, figures: "Figures", most: int) -> Iterator[Line]:
    yield from section("Incidents", _incidents(summary, _MOST_ROWS))
    yield from section("Findings", _findings(summary, most))
    yield from section("Accepted", finding_lines(summary.get("accepted", []), most))
    yield from section("Why pods are pending", _pending(figures.pods.pending_reasons))
    yield from section("Topology constraints", _constraints(summary["constraints"]))
    yield ""
    yield from labelled(_figures(figures, summary), _LABEL_WIDTH)
    yield from section("Workloads that are short of pods", _short_workloads(figures.workloads))
    yield from section("Time with fewer ready pods than the load needed", _shortfalls(summary["workloads"]))
    yield from section("Under way at the end", bullets(summary["work"]))
    yield from section("Scheduled after the run ended", bullets(summary["timers"]))
    yield from section("Not modelled", bullets(summary["unmodelled"]))
    yield from section("Assumptions", bullets(summary["assumptions"]))
    yield from section("Expectations", _expectations(summary["expectations"]))


def _incidents(summary: Json, most: int) -> Iterator[Line]:
    """The worst are told in order of time, and the others are counted, as are those that only repeat one."""
    told: list[Json] = []
    rest: list[Json] = []
    for incident in incident_text.worst_first(summary):
        alike = sum(one["description"] == incident["description"] for one in told)
        (told if len(told) < most and alike < _MOST_ALIKE else rest).append(incident)
    for incident in sorted(told, key=lambda incident: incident["atSeconds"]):
        heading = f"  at {instant(incident['atSeconds'])}  {incident['description']}: {incident_text.outcome(incident)}"
        yield Styled(heading, "yellow" if incident["recoveredAfterSeconds"] is None else None)
        if account := incident_text.account(incident):
            yield from paragraph(account, "    ")
    if rest:
        yield from paragraph(incident_text.the_rest(rest))


def _findings(summary: Json, most: int) -> Iterator[Line]:
    """Minor findings are listed only by `show --all`."""
    yield from finding_lines(summary["findings"], most)
    if most == sys.maxsize:
        yield from finding_lines(summary.get("minorFindings", []), most)
    elif minor := minor_findings_line(summary):
        yield from paragraph(minor)


def finding_lines(findings: list[Json], most: int = _MOST_ROWS) -> Iterator[Line]:
    for finding in findings[:most]:
        yield Styled(f"  {finding['code']}  {finding['subject']}", "yellow")
        yield from paragraph(finding["message"], "    ")
        if finding.get("reason"):
            yield from paragraph(finding["reason"], "    Accepted because: ")
        elif finding.get("advice"):
            yield from paragraph(finding["advice"], "    Advice: ")
        if proof := proof_line(finding):
            yield from paragraph(proof, "    ")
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


def _figures(figures: "Figures", summary: Json) -> Iterator[tuple[str, str]]:
    nodes, cost = figures.nodes, figures.cost
    yield "Pods", _pods(figures.pods)
    yield "Nodes", _nodes(nodes)
    if disruptions := _nonzero(figures.disruptions):
        yield "Disruptions", f"{disruptions}; at most {nodes.peak_disrupting:,} at once"
    if remark := incident_text.churn(summary):
        yield "Churn", remark
    yield "Cost", _cost(cost)
    if cost.over_history is not None:
        yield "History", f"{dollars(cost.over_history)} over the recorded period, after any warm-up"
    if hours := summary.get("nodeHours"):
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


def _shortfalls(workloads: Json) -> Iterator[Line]:
    from sim.analysis.shortfall import WAITS  # not at the top, as it would slow down --help

    short = [(key, entry) for key, entry in workloads.items() if entry.get("shortSeconds")]
    rows = [
        (key, *map(duration, (w["shortSeconds"], *map(w["shortSecondsByWait"].get, WAITS), w["overloadedSeconds"])))
        for key, w in sorted(short, key=lambda item: -item[1]["shortSeconds"])
    ]
    header = ("WORKLOAD", "SHORT", "AUTOSCALER", "AT A LIMIT", "NODE", "POD START", "OVERLOADED")
    yield from table(header, rows[:_MOST_ROWS], "  ")
    yield from left_out(len(rows), _MOST_ROWS)


def _expectations(checks: list[Json]) -> Iterator[Line]:
    yield from (Styled(f"  FAILED: {check['message']}", "red") for check in checks if not check["held"])
    if held := sum(check["held"] for check in checks):
        yield f"  {held} of {len(checks)} held"


def _nonzero(figures: dict[str, int]) -> str:
    return ", ".join(f"{number:,} {name}" for name, number in figures.items() if number)


def _joined(*parts: str) -> str:
    return "; ".join(filter(None, parts))
