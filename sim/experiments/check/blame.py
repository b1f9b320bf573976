"""What kind of fault a finding is, and whether the base has it too."""

from collections.abc import Sequence

from sim.experiments.trials import depends_on_luck, related_findings, severity
from sim.model.plain import Json

GROWTH = 1.1
"""A finding is worse only if it grows by more than this, since any change moves ties and timings a little."""

_CONFIGURED_CAUSES = (
    *("strict-pdb", "overlapping-pdbs", "do-not-disrupt", "node-do-not-disrupt", "zero-budget", "budget-gap"),
    *("taint", "selector", "too-large", "no-pool", "empty-pool", "pool-unusable", "missing-node-class", "ignored"),
    *("short-expiry", "no-interruption-queue", "feature-gate-off", "missing-template", "missing-request"),
)
"""These hold wherever pods land. Others, such as a limit or a spread, may show under one seed and not the next."""
_MOMENT_SECONDS = 60


def follows_from_configuration(finding: Json) -> bool:
    return finding["cause"] in _CONFIGURED_CAUSES and not depends_on_luck(finding)


def comes_with_any_move(finding: Json) -> bool:
    """Whether it is the kind of harm that every roll or rollout does to a workload which has no guard against it."""
    if finding["code"] == "workload-down":
        return bool(finding["evidence"]["seconds"] < _MOMENT_SECONDS)
    return finding["code"] in ("skewed-spread", "work-lost") or finding["cause"] == "drifted-destinations"


def depends_on_the_clock(finding: Json) -> bool:
    """Whether a roll or a single eviction meets a running Job depends on when the change is made, under any seed."""
    return finding["code"] == "work-lost" and bool(finding["cause"] == "drift" or finding["size"] == 1)


def findings_in(summary: Json) -> list[Json]:
    """Its findings as the gate weighs them: a node that only waits for a budget's window to open is not stuck."""
    return [one | {"severity": "low"} if one["evidence"].get("opensInSeconds") else one for one in summary["findings"]]


def same_faults(finding: Json, others: Sequence[Json]) -> list[Json]:
    """Those with its code and its kind of cause that blame the same object or bear on the same workloads."""
    if depends_on_luck(finding):
        return related_findings(finding, others)
    alike = [one for one in others if (one["code"], one["cause"]) == (finding["code"], finding["cause"])]
    return [one for one in alike if one["object"] == finding["object"] or related_findings(finding, [one])]


def status_of(finding: Json, base: Sequence[Json]) -> str:
    """`new`, `worse` or `existing`, going by one run of each side."""
    earlier = same_faults(finding, base)
    if not earlier:
        return "new"
    widened = not set(finding["affected"]) <= {key for one in earlier for key in one["affected"]}
    grown = finding["size"] > GROWTH * sum(one["size"] for one in earlier)
    return "worse" if widened or grown or severity(finding) > max(map(severity, earlier)) else "existing"


def suffers_from(finding: Json, summary: Json) -> bool:
    """Whether the finding's subject has a finding of the same code in this run."""
    return bool(related_findings(finding | {"affected": [finding["subject"]]}, summary["findings"]))


def amount_like(finding: Json, summary: Json) -> float:
    """How much harm of its kind and severity a run has. Luck decides which workload suffers, so all of them count."""
    kind = finding["code"], comes_with_any_move(finding)
    alike = [one for one in findings_in(summary) if (one["code"], comes_with_any_move(one)) == kind]
    if finding["code"] == "unschedulable-pod":  # Pods that the change frees elsewhere do not make up for these.
        alike = [one for one in alike if same_faults(finding, [one]) or related_findings(finding, [one])]
    return sum(_size(one) for one in alike if severity(one) >= severity(finding))


def _size(finding: Json) -> float:
    """A skew grows with the number of replicas, so a skewed spread counts as one, whatever its skew."""
    return 1 if finding["code"] == "skewed-spread" else finding["size"] or 1
