"""Whether each constraint is satisfied, skewed or unsatisfiable."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from sim.analysis.constraints.counts import Constraint, constraints_of, counts_of
from sim.analysis.constraints.reach import PoolNeeds, PoolReach
from sim.kube.filters import usable_nodes
from sim.model.labels import HOSTNAME
from sim.model.plain import Json
from sim.model.pods import TopologySpreadConstraint

Status = Literal["satisfied", "skewed", "unsatisfiable"]


@dataclass(frozen=True)
class ConstraintStatus:
    """The state of one topology constraint: its pod counts, its skew, and whether it is met."""

    constraint: Constraint
    status: Status
    counts: dict[str, int]
    """The pod count of each domain that its pods could reach."""
    skew: int | None

    def to_dict(self) -> Json:
        constraint, source = self.constraint, self.constraint.source
        return {
            "subject": constraint.subject,
            "index": constraint.index,
            "type": constraint.type,
            "topologyKey": source.key,
            "required": constraint.required,
            "maxSkew": source.max_skew if isinstance(source, TopologySpreadConstraint) else None,
            "skew": self.skew,
            "status": self.status,
            "counts": self.counts,
        }


def constraint_statuses(reach: PoolReach, unsatisfiable: Collection[Constraint]) -> list[ConstraintStatus]:
    """The status of every constraint. Those in `unsatisfiable` are known to block a pod or a node."""
    return [_status_of(reach, one, one in unsatisfiable) for one in constraints_of(reach.view.cluster)]


def _status_of(reach: PoolReach, constraint: Constraint, unsatisfiable: bool) -> ConstraintStatus:
    source, counts = constraint.source, counts_of(reach.view.cluster, constraint)
    status: Status = "satisfied"
    skew = None
    if isinstance(source, TopologySpreadConstraint):
        launchable = reach.launchable(PoolNeeds.of(constraint.shape), source.key)
        counts = dict(sorted((dict.fromkeys(launchable, 0) | counts).items()))
        skew = max(counts.values(), default=0) - _least(reach, constraint, counts)
        if skew > source.max_skew and not _is_filling(reach, constraint) and not _is_mixed(reach, constraint):
            status = "skewed"
    return ConstraintStatus(constraint, "unsatisfiable" if unsatisfiable else status, counts, skew)


def _least(reach: PoolReach, constraint: Constraint, counts: dict[str, int]) -> int:
    """The minimum from which skew is measured. A node yet to be launched counts only if all pods share one node."""
    if constraint.source.key == HOSTNAME:
        usable = usable_nodes(reach.view.cluster, constraint.shape).bit_count()
        if usable > len(counts) or (len(counts) == 1 and reach.open_pools(PoolNeeds.of(constraint.shape))):
            return 0
    return min(counts.values(), default=0)


def _is_mixed(reach: PoolReach, constraint: Constraint) -> bool:
    """Whether the workload's pods differ in their spreads, as those of a trace or an operator may."""
    workload = reach.view.cluster.workloads.get(constraint.subject)
    shapes = {pod.shape for pod in workload.pods.values()} if workload and not workload.spec else ()
    return any(constraint.source not in shape.spreads for shape in shapes)


def _is_filling(reach: PoolReach, constraint: Constraint) -> bool:
    """Whether the workload has pods still to come, which may even out the spread."""
    workload = reach.view.cluster.workloads.get(constraint.subject)
    return not reach.view.at_rest and workload is not None and workload.ready < workload.desired
