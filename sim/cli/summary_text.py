"""A run's summary, for a person: the verdict first, then what is wrong, then the figures."""

from collections.abc import Iterator

from sim.analysis.phrases import counted, dollars, duration
from sim.cli.output import Line, Styled, bullets, labelled, left_out, paragraph, section, table
from sim.model.plain import Json

_COLOURS = {"converged": "green", "stuck": "red", "oscillating": "red", "unsettled": "yellow"}
_MOST_ROWS = 10
_MOST_DOMAINS = 6
_WIDEST_DOMAINS = 80


def summary_lines(summary: Json) -> Iterator[Line]:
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
    yield from section("Findings", finding_lines(summary["findings"]))
    yield from section("Accepted", finding_lines(summary.get("accepted", [])))
    yield from section("Why pods are pending", _pending(summary["pods"]["pendingReasons"]))
    yield from section("Topology constraints", _constraints(summary["constraints"]))
    yield ""
    yield from labelled(_figures(summary), 13)
    yield from section("Workloads that are short of pods", _short_workloads(summary["workloads"]))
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
    rows = [(c["status"], c["subject"], c["type"], c["topologyKey"], _counts(c["counts"])) for c in worst_first]
    yield from table(("STATUS", "SUBJECT", "TYPE", "KEY", "PODS"), rows[:_MOST_ROWS], "  ")
    yield from left_out(len(rows), _MOST_ROWS)


def _counts(counts: dict[str, int]) -> str:
    if len(counts) <= _MOST_DOMAINS and sum(map(len, counts)) <= _WIDEST_DOMAINS:
        return " ".join(f"{domain}={pods}" for domain, pods in counts.items())
    least, most = min(counts.values()), max(counts.values())
    pods = f"{least} to {most}" if most > least else str(least)
    return f"{pods} in each of {counted(len(counts), 'domain')}"


def _figures(summary: Json) -> Iterator[tuple[str, str]]:
    nodes, cost = summary["nodes"], summary["cost"]
    yield "Pods", _pods(summary["pods"])
    yield "Nodes", _nodes(nodes)
    if disruptions := _nonzero(summary["disruptions"]):
        yield "Disruptions", f"{disruptions}; at most {nodes['peakDisrupting']:,} at once"
    yield "Cost", _cost(cost)
    if "overHistory" in cost:
        yield "History", f"{dollars(cost['overHistory'])} over the recorded period, after any warm-up"
    if hours := summary.get("nodeHours"):
        yield "Node-hours", f"{hours['simulated']:,g} simulated, {hours['real']:,g} recorded ({hours['error']:+.1%})"


def _pods(pods: Json) -> str:
    now = f"{pods['running']:,} running, {pods['pending']:,} pending"
    past = {"created": pods["created"], "evicted": pods["evicted"], "lost": pods["lost"], "at peak": pods["peak"]}
    waits = f"wait p50 {duration(pods['waitSeconds']['p50'])}, p99 {duration(pods['waitSeconds']['p99'])}"
    return _joined(now, _nonzero(past), waits)


def _nodes(nodes: Json) -> str:
    now = f"{nodes['running']:,} running with {nodes['cpu']:,} CPUs"
    if nodes["drifted"]:
        now += f", {nodes['drifted']:,} drifted"
    past = {"launched": nodes["launched"], "failed to launch": nodes["failedLaunches"], "at peak": nodes["peak"]}
    return _joined(now, _nonzero(past))


def _cost(cost: Json) -> str:
    text = f"{dollars(cost['hourly'])} an hour at the end; {dollars(cost['total'])} in all"
    pools = [f"{pool} {dollars(spent)}" for pool, spent in cost["byNodePool"].items()]
    return f"{text} ({', '.join(pools)})" if len(pools) > 1 else text


def _short_workloads(workloads: dict[str, Json]) -> Iterator[Line]:
    rows = [(key, w["desired"], w["ready"], w["evicted"]) for key, w in workloads.items() if w["ready"] < w["desired"]]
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
