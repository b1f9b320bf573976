"""The sentences about proofs and trifles, which the terminal and the page share."""

from collections import Counter

from sim.analysis.phrases import counted, listed
from sim.model.plain import Json


def proof_line(finding: Json) -> str:
    """Whether the advice was proved, and at what price. It is empty where there is nothing to say."""
    proof = finding.get("proof")
    if not proof:
        return "Not proved by a simulation." if "proved" in finding and finding["advice"] else ""
    if finding["proved"]:
        return f"Proved: {proof['change']}. {proof['effect']} {proof['tradeoff']}".rstrip()
    lead = "Not proved" if finding["advice"] else "No advice"
    return f"{lead}: {proof['effect']}"


def trifles_line(summary: Json) -> str:
    counts: Counter[str] = Counter()
    for finding in summary.get("trifles", ()):
        counts[finding["code"]] += len(finding.get("occurrences") or [finding])
    kinds = listed((f"{count:,} {code}" for code, count in counts.most_common()), most=5)
    return f"{counted(counts.total(), 'trifle', 'is', 'are')} left out: {kinds}." if counts else ""
