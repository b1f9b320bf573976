"""How an Argo Rollout moves from its stable revision to a new one."""

from typing import Literal

from sim.model.units import SECOND
from sim.model.values import Value

StepKind = Literal["setWeight", "pause", "canaryWeight", "canaryReplicas", "matchTrafficWeight", "other"]
ScaleDown = Literal["never", "onsuccess", "progressively"]
Deadlines = tuple[tuple[str, int], ...]
"""Old revisions, each with the time at which it is scaled down."""


class CanaryStep(Value, frozen=True):
    """One step of a canary. The three kinds after `pause` are forms of `setCanaryScale`, and `other` takes no time."""

    kind: StepKind
    value: int | None = None
    """A percentage, a count of replicas, or the milliseconds of a pause. None for a pause with no end."""


class RolloutPlan(Value, frozen=True):
    """The strategy of an Argo Rollout. Blue-green is held as the steps that it amounts to."""

    steps: tuple[CanaryStep, ...] = ()
    blue_green: bool = False
    routes_traffic: bool = False
    """A router or a Service decides which pods get the traffic, so the stable revision keeps all of its pods."""
    dynamic_stable_scale: bool = False
    min_pods: int = 1
    """minPodsPerReplicaSet"""
    scale_down_delay_ms: int = 30 * SECOND
    referenced: str = ""
    """The key of the workload that `workloadRef` names."""
    scale_down: ScaleDown = "never"
    """What becomes of the referenced workload's own pods."""
    given_stable: str = ""
    """This and the fields after it are where a dumped Rollout stood."""
    given_step: int = 0
    given_pause_ms: int | None = None
    """When its pause began."""
    given_deadlines: Deadlines = ()
