"""Every kind of event. To add one, write its class and its `fold`, and import it here."""

# ruff: noqa: F401
# mypy: implicit-reexport

from sim.state.events.base import Event, NodeEvent, PodEvent, WorkloadEvent
from sim.state.events.buffers import BufferPodsPlaced, BufferResized
from sim.state.events.cloud import (
    InterruptionDropped,
    InterruptionHandled,
    InterruptionSent,
    OfferingsMarked,
    OfferingsRestored,
    OutageEnded,
    OutageStarted,
)
from sim.state.events.health import (
    DevicesAdvertised,
    DrainForced,
    MemoryLearned,
    NodeConditionChanged,
    PodAddressRefused,
    RepairBlocked,
    StartupStalled,
    StatusCheckChanged,
)
from sim.state.events.history import MetersRead, SpotPricesChanged
from sim.state.events.karpenter import (
    ControllerTimedOut,
    DisruptionEnded,
    DisruptionProposed,
    DisruptionRejected,
    DisruptionStarted,
    DriftBlocked,
    KarpenterUpgraded,
    NodesAwaited,
    NodesNominated,
)
from sim.state.events.nodes import (
    InstanceGone,
    InstanceLaunched,
    InstanceOutdated,
    InstanceTerminating,
    LaunchFailed,
    NodeClaimCreated,
    NodeDeleting,
    NodeDrifted,
    NodeEdited,
    NodeFound,
    NodeInitialized,
    NodeReady,
    NodeRegistered,
    NodeRemoved,
    NodeUnreachable,
)
from sim.state.events.objects import (
    JobFinished,
    ObjectApplied,
    ObjectDeleted,
    ReplicaSetScaled,
    ShapeDefined,
    WorkloadRestarted,
    WorkloadScaled,
)
from sim.state.events.pods import (
    EvictionBlocked,
    PodBound,
    PodCreated,
    PodDeleting,
    PodEvicted,
    PodLost,
    PodNominated,
    PodNotReady,
    PodReady,
    PodRemoved,
    PodSucceeded,
    PodUnschedulable,
    ProtectionEnded,
    ProvisioningFailed,
)
from sim.state.events.scaling import AutoscalerLimited, LoadChanged, PodsRefused, RolloutProgressed


def _kinds_under(base: type[Event]) -> dict[str, type[Event]]:
    """A class whose name ends in "Event", such as PodEvent, only groups others and is never stored."""
    kinds = {} if base.__name__.endswith("Event") else {base.__name__: base}
    for subclass in base.__subclasses__():
        kinds |= _kinds_under(subclass)
    return kinds


KINDS = dict(sorted(_kinds_under(Event).items()))
"""Each event class by the name under which it is stored."""
