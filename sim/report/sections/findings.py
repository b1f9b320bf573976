"""The findings: the first few for the first screen, and then the others, with those that were accepted."""

from collections.abc import Iterator

from sim.analysis.finding_text import minor_findings_line, proof_line
from sim.analysis.phrases import a_month, an_hour, listed
from sim.model.plain import Json
from sim.model.units import DOLLAR
from sim.report.page import Block, Card, Text, Tone, bullets, table
from sim.report.runs import DrawnRuns

_SEVERITIES: dict[str, Tone] = {"high": "bad", "medium": "warn"}
_ON_THE_FIRST_SCREEN = 3
_MOST_CARDS = 6
_PROVED_ADVICE = "Proved advice"


def first(runs: DrawnRuns) -> Iterator[Block]:
    cards = _cards(runs, "findings")
    yield from cards[:_ON_THE_FIRST_SCREEN]
    if healthy := [name for name, summary in runs.summaries.items() if summary.get("findings") == []]:
        yield Text(f"No findings in {listed(healthy)}." if runs.several else "No findings.")


def blocks(runs: DrawnRuns) -> Iterator[Block]:
    cards = _cards(runs, "findings")
    yield from cards[_ON_THE_FIRST_SCREEN:_MOST_CARDS]
    rest = [(card.badge, card.title, card.text, _advice(card)) for card in cards[_MOST_CARDS:]]
    yield from table(("Finding", "Subject", "Cause", "Advice"), rest, title="Further findings", most=len(rest))
    for name, summary in runs.summaries.items():
        if minor := minor_findings_line(summary):
            yield Text(f"In {name}, {minor}" if runs.several else minor)
    accepted = [(c.badge, c.title, c.text, c.details.get("Accepted because", "")) for c in _cards(runs, "accepted")]
    yield from table(("Finding", "Subject", "Cause", "Reason"), accepted, title="Accepted findings", most=len(accepted))
    yield from bullets("Under way at the end", runs.gathered(lambda run: run.summary.get("work", ())))


def _advice(card: Card) -> str:
    return card.details.get(_PROVED_ADVICE) or card.details.get("Advice", "")


def _cards(runs: DrawnRuns, key: str) -> list[Card]:
    """Each run's worst comes before any run's second. One that several runs share is shown once."""
    ranked = [(rank, name, one) for name, s in runs.summaries.items() for rank, one in enumerate(s.get(key, ()))]
    shared: dict[tuple[str, str], dict[str, Json]] = {}
    for _, name, finding in sorted(ranked, key=lambda found: found[0]):
        shared.setdefault((finding["code"], finding["message"]), {})[name] = finding
    return [_card(runs, by_run) for by_run in shared.values()]


def _card(runs: DrawnRuns, by_run: dict[str, Json]) -> Card:
    finding = next(iter(by_run.values()))
    where = f" · in {listed(by_run)}" if runs.several else ""
    price = finding.get("dollarsPerHour", 0) * DOLLAR
    affected = finding.get("affected", ())
    details = {
        _PROVED_ADVICE if finding.get("proved") else "Advice": finding.get("advice"),
        "Proof": proof_line(finding).removeprefix("Proved: "),
        "Accepted because": finding.get("reason"),
        "Look at": " ".join(filter(None, (finding.get("object"), finding.get("field")))),
        "At stake": price and f"{an_hour(price)}, or {a_month(price)}",
        "Affects": len(affected) > 1 and listed(affected, most=6),
    }
    tone = _SEVERITIES.get(finding.get("severity", ""), "plain")
    known = {name: value for name, value in details.items() if value}
    return Card(tone, finding["code"], finding["subject"] + where, finding["message"], known)
