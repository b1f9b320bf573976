"""Each topology constraint's counts in its domains, and its skew against maxSkew."""

import functools
from collections.abc import Iterator

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sim.analysis.finding_groups import every_finding
from sim.analysis.phrases import domain_counts, domain_word, duration, listed, tallied
from sim.model.plain import Json
from sim.model.units import SECOND, format_duration
from sim.report.drawing import COLOURS, GREY, INK, RED, LegendEntries, from_zero, legend, line_style, picture
from sim.report.page import Block, Picture, Text, long_table
from sim.report.runs import ConstraintKey, DrawnRun, DrawnRuns, entries_of, key_of
from sim.report.series import ConstraintSeries
from sim.report.text import label

Followed = list[tuple[DrawnRun, ConstraintSeries]]

_MOST_DOMAINS = 24
_HISTORY = ("Skewed for", "Unsatisfiable for", "Slowest to converge")


def blocks(runs: DrawnRuns) -> Iterator[Block]:
    entries = {run.name: entries_of(run.summary) for run in runs}
    rows = [_row(runs, name, own[key]) for key in runs.constraints for name, own in entries.items() if key in own]
    header = ("Workload", "Constraint", *runs.column("Run"), "Status", "Skew", "maxSkew", *_HISTORY, "Pods at the end")
    yield from long_table(header, rows, range(header.index("Skew"), len(header) - 1))
    for number, key in enumerate(runs.followed, start=1):
        yield _picture(runs, key, number)
    if len(runs.constraints) > len(runs.followed):
        yield Text(f"The {len(runs.followed)} worst of {len(runs.constraints):,} constraints are drawn.", quiet=True)
    if unfinished := [run.name for run in runs if run.summary["verdict"] is None]:
        yield Text(f"Constraints are judged when a run ends, so none is shown for {listed(unfinished)}.", quiet=True)


def _row(runs: DrawnRuns, name: str, entry: Json) -> tuple[str, ...]:
    skews = ("-" if entry[field] is None else f"{entry[field]:,}" for field in ("skew", "maxSkew"))
    named = entry["subject"], _called(entry), *runs.column(name)
    return *named, entry["status"], *skews, *_history(entry), domain_counts(entry["counts"])


def _history(entry: Json) -> Iterator[str]:
    lengths = [one["convergedAfterSeconds"] for one in entry.get("convergence", ())]
    yield from (duration(entry[key]) if entry.get(key) else "-" for key in ("skewedSeconds", "unsatisfiableSeconds"))
    yield "never" if None in lengths else duration(max(lengths)) if any(lengths) else "-"


def _called(entry: Json) -> str:
    return f"{'' if entry['required'] else 'preferred '}{entry['type']} by {domain_word(entry['topologyKey'])}"


def _picture(runs: DrawnRuns, key: ConstraintKey, number: int) -> Picture:
    followed = [(run, one) for run in runs for one in run.series.constraints if key_of(one.entry) == key]
    _, first = followed[0]
    title = f"{label(first.entry['subject'], 70)}: {_called(first.entry)}"
    height = 2.9 if first.by_node else max(2.9, 1.1 + 1.35 * len(followed))
    draw = functools.partial(_draw, runs=runs, followed=followed, title=title)
    return picture(f"constraint-{number}", title, height, draw, " ".join(_remarks(runs, followed)))


def _remarks(runs: DrawnRuns, followed: Followed) -> Iterator[str]:
    for run, constraint in followed:
        if seen := _karpenter_counts(run, constraint):
            unlaunchable = listed(domain for domain in seen if domain not in constraint.entry["counts"])
            where = f"In {run.name}, " if runs.several else ""
            yield (
                f"{where}Karpenter also counts {unlaunchable}, which these pods cannot reach, so it sees "
                f"{tallied(seen)}."
            )
    if followed[0][1].by_node and followed[0][1].entry["maxSkew"]:
        yield "Karpenter measures a spread over nodes against a new, empty node."
    if shortest_state_ms := max(constraint.shortest_state_ms for _, constraint in followed):
        shortest = format_duration(max(SECOND, shortest_state_ms))
        yield f"The counts changed too often to take them all, so a state shorter than {shortest} may be missing."


def _karpenter_counts(run: DrawnRun, constraint: ConstraintSeries) -> dict[str, int]:
    """From a finding about it, if Karpenter ends by counting domains that the pods cannot reach."""
    entry = constraint.entry
    for finding in every_finding(run.summary):
        evidence = finding.get("evidence", {})
        about = (finding["subject"], evidence.get("topologyKey")) == (entry["subject"], entry["topologyKey"])
        if about and entry["maxSkew"] and evidence.get("counts", {}).keys() - entry["counts"].keys():
            return dict(evidence["counts"])
    return {}


def _draw(figure: Figure, runs: DrawnRuns, followed: Followed, title: str) -> None:
    by_node = followed[0][1].by_node
    names = ["0"] if by_node else [str(place) for place in range(len(followed))]
    panels = figure.subplot_mosaic([[name, "skew"] for name in names], width_ratios=[1.3, 1])
    column = [panels[name] for name in names]
    entries: LegendEntries = []
    if by_node:
        _draw_nodes(column[0], runs, followed)
    else:
        entries += _draw_domains(column, runs, followed)
    entries += _draw_skew(panels["skew"], runs, followed)
    runs.time_axis.frame(*column)
    runs.time_axis.frame(panels["skew"])
    figure.suptitle(title, x=0.005, ha="left", size=10.5, weight="bold")
    legend(figure, entries)


def _draw_nodes(axes: Axes, runs: DrawnRuns, followed: Followed) -> None:
    for run, constraint in followed:
        runs.time_axis.plot(axes, constraint.occupied, run.series.end_ms, **run.style)
    from_zero(axes, "Nodes that hold its pods", "nodes")


def _draw_domains(column: list[Axes], runs: DrawnRuns, followed: Followed) -> LegendEntries:
    """If there are enough colours, the domains avoid those that stand for the runs in the panel of skews."""
    domains = sorted({domain for _, constraint in followed for domain in constraint.domains})
    first = len(runs) if runs.several and len(runs) + len(domains) <= len(COLOURS) else 0
    styles = {domain: line_style(n) | {"color": COLOURS[first + n]} for n, domain in enumerate(domains[: len(COLOURS)])}
    key: LegendEntries = []
    for axes, (run, constraint) in zip(column, followed, strict=True):
        for domain in sorted(constraint.domains)[:_MOST_DOMAINS]:
            style: Json = styles.get(domain, {"color": GREY, "zorder": 1.8})
            line = runs.time_axis.plot(axes, constraint.domains[domain], run.series.end_ms, **style)
            key.append((domain if domain in styles else "other domains", line))
        runs.time_axis.shade_after(axes, run.series.end_ms)
        from_zero(axes, runs.titled("Pods in each domain", run, 30), "pods")
    return key


def _draw_skew(axes: Axes, runs: DrawnRuns, followed: Followed) -> LegendEntries:
    key: LegendEntries = []
    limits: LegendEntries = []
    for run, constraint in followed:
        style: Json = run.style if runs.several or constraint.by_node else {"color": INK}
        line = runs.time_axis.plot(axes, constraint.skew, run.series.end_ms, **style)
        if runs.several:
            key.append((run.name, line))
        if limit := constraint.entry["maxSkew"]:
            axes.update_datalim([(0, limit)])
            limits.append((f"maxSkew {limit}", axes.axhline(limit, color=GREY, linewidth=4, zorder=1.6)))
        if seen := _karpenter_counts(run, constraint):
            at = runs.time_axis.scaled([run.series.end_ms])
            skew = max(seen.values()) - min(seen.values())
            limits.append(("Karpenter's skew", axes.scatter(at, [skew], 60, RED, marker="X", clip_on=False, zorder=3)))
    from_zero(axes, "Most on one node" if followed[0][1].by_node else "Skew", "pods")
    return key + limits
