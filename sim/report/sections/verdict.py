"""What a reviewer reads first: each run's verdict, and the findings."""

from collections.abc import Iterator

from sim.analysis.phrases import a_month, an_hour, counted, duration, listed
from sim.model.plain import Json
from sim.model.units import DOLLAR
from sim.report.page import Block, Card, Text, Tone, bullets, table
from sim.report.runs import MOST_RUNS_DRAWN, DrawnRuns
from sim.report.sections.provenance import remarks

_VERDICTS: dict[str | None, Tone] = {"converged": "good", "stuck": "bad", "oscillating": "bad"}
_SEVERITIES: dict[str, Tone] = {"high": "bad", "medium": "warn"}
_MOST_CARDS = 5
_UNFINISHED = "The run was stopped or is still going, so it has no verdict and no findings. This is how far it got."


def blocks(runs: DrawnRuns) -> Iterator[Block]:
    yield from (_verdict(name, summary) for name, summary in runs.summaries.items())
    yield from bullets("Incomplete input", runs.gathered(lambda run: remarks(run, "incomplete")))
    yield from _findings(runs)
    warnings = runs.gathered(lambda run: remarks(run, "warnings"))
    yield from bullets("Warnings", warnings, most=len(warnings))
    failed = runs.gathered(lambda run: [e["message"] for e in run.summary.get("expectations", ()) if not e["held"]])
    yield from bullets("Expectations that failed", failed)
    yield from bullets("Under way at the end", runs.gathered(lambda run: run.summary.get("work", ())))
    if len(runs.stored) > MOST_RUNS_DRAWN:
        yield Text(f"The figures show the first {MOST_RUNS_DRAWN} of these {len(runs.stored)} runs.", quiet=True)


def _verdict(name: str, summary: Json) -> Card:
    verdict = summary["verdict"]
    title = f"{name} · {duration(summary['simulatedSeconds'])} simulated · {counted(summary['events'], 'event')}"
    tone = _VERDICTS.get(verdict, "warn")
    return Card(tone, verdict or "unfinished", title, summary["headline"] if verdict else _UNFINISHED, large=True)


def _findings(runs: DrawnRuns) -> Iterator[Block]:
    """Each run's worst comes before any run's second. One that several runs share is shown once."""
    ranked = [(rank, name, one) for name, s in runs.summaries.items() for rank, one in enumerate(s.get("findings", ()))]
    shared: dict[tuple[str, str], dict[str, Json]] = {}
    for _, name, finding in sorted(ranked, key=lambda found: found[0]):
        shared.setdefault((finding["code"], finding["message"]), {})[name] = finding
    cards = [_finding(runs, by_run) for by_run in shared.values()]
    yield from cards[:_MOST_CARDS]
    rest = [(card.badge, card.title, card.text) for card in cards[_MOST_CARDS:]]
    yield from table(("Finding", "Subject", "Cause"), rest, title="Further findings", most=len(rest))
    if healthy := [name for name, summary in runs.summaries.items() if summary.get("findings") == []]:
        yield Text(f"No findings in {listed(healthy)}." if runs.several else "No findings.")


def _finding(runs: DrawnRuns, by_run: dict[str, Json]) -> Card:
    finding = next(iter(by_run.values()))
    where = f" · in {listed(by_run)}" if runs.several else ""
    price, affected = finding.get("dollarsPerHour", 0) * DOLLAR, finding.get("affected", ())
    details = {
        "Advice": finding.get("advice"),
        "Look at": " ".join(filter(None, (finding.get("object"), finding.get("field")))),
        "At stake": price and f"{an_hour(price)}, or {a_month(price)}",
        "Affects": len(affected) > 1 and listed(affected, most=6),
    }
    tone = _SEVERITIES.get(finding.get("severity", ""), "plain")
    known = {name: value for name, value in details.items() if value}
    return Card(tone, finding["code"], finding["subject"] + where, finding["message"], known)
