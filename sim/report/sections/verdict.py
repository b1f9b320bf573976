"""The first screen: each run's verdict, the key figures, what happened, and the findings that matter most."""

from collections.abc import Iterator

from sim.analysis import incident_text
from sim.analysis.phrases import counted, dollars, duration, instant
from sim.model.plain import Json
from sim.report.page import Block, Card, Columns, Text, Tiles, Tone, bullets
from sim.report.runs import MOST_RUNS_DRAWN, DrawnRun, DrawnRuns
from sim.report.sections import findings
from sim.report.sections.provenance import remarks
from sim.report.sections.timeline import LETTERS, timeline

_VERDICTS: dict[str | None, Tone] = {"converged": "good", "stuck": "bad", "oscillating": "bad"}
_UNFINISHED = "The run was stopped or is still going, so it has no verdict and no findings. This is how far it got."


def blocks(runs: DrawnRuns) -> Iterator[Block]:
    yield from (_verdict(name, summary) for name, summary in runs.summaries.items())
    yield from bullets("Incomplete input", runs.gathered(lambda run: remarks(run, "incomplete")))
    failed = runs.gathered(lambda run: [e["message"] for e in run.summary.get("expectations", ()) if not e["held"]])
    yield from bullets("Expectations that failed", failed)
    if not runs.several:
        yield _key_figures(runs.drawn[0])
    yield Columns([*_what_happened(runs)], [*findings.first(runs)])
    warnings = runs.gathered(lambda run: remarks(run, "warnings"))
    yield from bullets("Warnings", warnings, most=len(warnings))
    if len(runs.stored) > MOST_RUNS_DRAWN:
        yield Text(f"The figures show the first {MOST_RUNS_DRAWN} of these {len(runs.stored)} runs.", quiet=True)


def _verdict(name: str, summary: Json) -> Card:
    verdict = summary["verdict"]
    title = f"{name} · {duration(summary['simulatedSeconds'])} simulated · {counted(summary['events'], 'event')}"
    tone = _VERDICTS.get(verdict, "warn")
    return Card(tone, verdict or "unfinished", title, summary["headline"] if verdict else _UNFINISHED, large=True)


def _key_figures(run: DrawnRun) -> Tiles:
    pods = run.figures.pods
    nodes = run.figures.nodes
    cost = run.figures.cost
    return Tiles(
        {
            "Cost in all": dollars(cost.total),
            "An hour at the end": dollars(cost.hourly),
            "Pending at the end": f"{pods.pending:,} of {pods.pending + pods.running:,}",
            "Wait for a node, p99": duration(pods.wait_seconds.p99),
            "Pods evicted": f"{pods.evicted:,}",
            "Pods lost": f"{pods.lost:,}",
            "Nodes launched": f"{nodes.launched:,}",
        }
    )


def _what_happened(runs: DrawnRuns) -> Iterator[Block]:
    """The worst incidents of a single run are lettered in the timeline. Of several runs, each tells its worst."""
    if runs.several:
        yield timeline(runs, [])
        for run in runs:
            yield from (_incident(run.name, one) for one in incident_text.worst_first(run.summary)[:1])
        return
    summary = runs.drawn[0].summary
    ranked = incident_text.worst_first(summary)
    told = sorted(ranked[: len(LETTERS)], key=lambda incident: incident["atSeconds"])
    yield timeline(runs, told)
    yield from map(_incident, LETTERS, told)
    rest = ranked[len(told) :]
    if remark := f"{incident_text.the_rest(rest) if rest else ''} {incident_text.churn(summary)}".strip():
        yield Text(remark)


def _incident(badge: str, incident: Json) -> Card:
    title = f"At {instant(incident['atSeconds'])}, {incident['description']}: {incident_text.outcome(incident)}"
    tone: Tone = "warn" if incident["recoveredAfterSeconds"] is None else "plain"
    return Card(tone, badge, title, incident_text.account(incident))
