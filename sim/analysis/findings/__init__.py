"""Findings: what hurts a cluster's owner, by root cause, whatever the verdict."""

from sim.analysis.constraints.counts import constraints_of
from sim.analysis.constraints.reach import Reach
from sim.analysis.constraints.status import standings
from sim.analysis.constraints.traps import trap_of
from sim.analysis.findings.causes.domains import trap_cause
from sim.analysis.findings.finding import Finding, Harm, Json
from sim.analysis.inquiry import Inquiry


def review(inquiry: Inquiry) -> Json:
    """The `constraints` and `findings` of a summary."""
    reach, found, blamed = Reach(inquiry), [], []
    for constraint in constraints_of(inquiry.cluster):
        trap, workload = trap_of(reach, constraint), inquiry.cluster.workloads.get(constraint.subject)
        if trap and workload and trap.bites(workload.desired):
            cause = trap_cause(reach, trap)
            found.append(Finding(cause.kind, constraint.subject, Harm.TRAP, cause, f"{cause.text}.", 0))
            if any(pod.node is None or pod.node.drifted for pod in workload.pods.values()):
                blamed.append(constraint)
    return {
        "constraints": [standing.to_dict() for standing in standings(reach, blamed)],
        "findings": [finding.to_dict() for finding in found],
    }
