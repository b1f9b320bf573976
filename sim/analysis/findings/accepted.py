"""Sets apart the findings that a Scenario accepts, and works out how the run ended without them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from sim.analysis.findings.blocker import Blocker
from sim.analysis.findings.finding import Finding
from sim.engine.verdict import RunEnd
from sim.model.plain import Json
from sim.model.scenario import Acceptance

_OUTSTANDING_KEYS = {"pending": "pending", "daemon": "pending", "drift": "drifted", "drain": "draining"}
"""The key of `RunEnd.outstanding` that counts a blocker with this effect."""


def grouped_by_acceptance(blockers: Iterable[Blocker], entries: Sequence[Acceptance]) -> list[list[Blocker]]:
    """Each group gets findings of its own, so that accepting one workload hides no other with the same cause."""
    groups: defaultdict[tuple[bool, ...], list[Blocker]] = defaultdict(list)
    for blocker in blockers:
        groups[tuple(entry.names(blocker.subject, blocker.cause.object) for entry in entries)].append(blocker)
    return list(groups.values())


def is_accepted(finding: Finding, entries: Sequence[Acceptance]) -> bool:
    """A finding about several workloads is accepted only if each of them is, or else the object responsible."""
    return all(
        any(entry.covers(finding.code, key, finding.cause.object) for entry in entries)
        for key in finding.affected or [finding.subject]
    )


def with_reason(finding: Finding, entries: Sequence[Acceptance]) -> Json:
    reasons = (entry.reason for entry in entries if entry.reason and _matches(entry, finding))
    return finding.to_dict() | {"reason": " ".join(dict.fromkeys(reasons))}


def unmatched(entries: Sequence[Acceptance], findings: Sequence[Finding]) -> list[str]:
    return [str(entry) for entry in entries if not any(_matches(entry, finding) for finding in findings)]


def _matches(entry: Acceptance, finding: Finding) -> bool:
    return entry.covers(finding.code, finding.subject, finding.cause.object, *finding.affected)


def ending_without(accepted: Sequence[Finding], ending: RunEnd, blockers: Sequence[Blocker]) -> RunEnd:
    """The pods and nodes that accepted findings block no longer count as pending, drifted or draining."""
    known = [blocker for blocker in blockers if any(_reports(finding, blocker) for finding in accepted)]
    if any(finding.code == "launch-loop" for finding in accepted):
        # A loop always has work under way and pods in passing, so only lasting blockers are left to judge by.
        outstanding = _outstanding(blocker for blocker in blockers if blocker.cause.lasting) - _outstanding(known)
        return replace(
            ending, outstanding=dict(outstanding), work=[], loop=None, verdict="stuck" if outstanding else "converged"
        )
    missing = sum(finding.evidence.get("missingNodes", 0) for finding in accepted)
    outstanding = Counter(ending.outstanding) - _outstanding(known) - Counter(missing=missing)
    is_settled = ending.verdict == "stuck" and not outstanding
    return replace(ending, outstanding=dict(outstanding), verdict="converged" if is_settled else ending.verdict)


def _reports(finding: Finding, blocker: Blocker) -> bool:
    is_about_it = blocker.subject in finding.affected and blocker.effect in finding.evidence
    return is_about_it and blocker.cause.lasting and blocker.cause == finding.cause


def _outstanding(blockers: Iterable[Blocker]) -> Counter[str]:
    return Counter(_OUTSTANDING_KEYS[blocker.effect] for blocker in blockers if blocker.effect in _OUTSTANDING_KEYS)
