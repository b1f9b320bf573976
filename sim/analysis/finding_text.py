"""The sentences about proofs and minor findings, which the terminal and the page share."""

from collections import Counter

from sim.analysis.phrases import counted, listed
from sim.model.plain import Json


def proof_line(finding: Json) -> str:
    """Whether the advice was proved, and at what price. It is empty where there is nothing to say."""
    proof = finding.get("proof")
    if not proof:
        return "Not proved by a simulation." if "proved" in finding and finding["advice"] else ""
    if finding["proved"]:
        return f"Proved: {_change_and_effect(proof, finding['advice'])} {proof['tradeoff']}".rstrip()
    lead = "Not proved" if finding["advice"] else "No advice"
    return f"{lead}: {proof['effect']}"


def _change_and_effect(proof: Json, advice: str) -> str:
    """The change is not repeated if the advice has just given it in the same words."""
    change, effect = proof["change"], str(proof["effect"])
    if advice == f"{change}." or advice.startswith((f"{change} (", f"{change}, so ")):
        return effect
    if advice.startswith(f"{change}, or "):
        return effect.replace("That ", "The first of these ", 1).replace(", that ", ", the first of these ", 1)
    return f"{change}. {effect}"


def minor_findings_line(summary: Json) -> str:
    counts: Counter[str] = Counter()
    for finding in summary.get("minorFindings", ()):
        counts[finding["code"]] += len(finding.get("occurrences") or [finding])
    kinds = listed((f"{count:,} {code}" for code, count in counts.most_common()), most=5)
    return f"{counted(counts.total(), 'minor finding', 'is', 'are')} left out: {kinds}." if counts else ""
