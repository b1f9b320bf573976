"""Optional features of Karpenter that the cluster uses while their feature gates are off."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from sim.analysis.findings.finding import Cause, Finding, Impact
from sim.analysis.phrases import called, capitalized, listed, uncapitalized
from sim.model.releases import has_gate
from sim.model.scenario import KarpenterSettings
from sim.state.cluster import Cluster


class GatedFeature(NamedTuple):
    """A feature that Karpenter ignores, and logs nothing about, until its feature gate is turned on."""

    gate: str
    is_on: Callable[[KarpenterSettings], bool]
    users: Callable[[Cluster], list[str]]
    """The keys of the objects that need the feature."""
    effect: str
    """What happens while the gate is off. `{}` stands for those objects."""


STATIC_POOLS = GatedFeature(
    "StaticCapacity",
    lambda settings: settings.static_capacity,
    lambda cluster: [pool.key for pool in cluster.pools.values() if pool.static],
    "Karpenter ignores the spec.replicas of {}, and launches no node there for pods either",
)
CAPACITY_BUFFERS = GatedFeature(
    "CapacityBuffer",
    lambda settings: settings.capacity_buffer,
    lambda cluster: [buffer.spec.key for buffer in cluster.buffers.values()],
    "Karpenter keeps no spare room for {}",
)
NODE_REPAIR = GatedFeature(
    "NodeRepair",
    lambda settings: settings.node_repair,
    lambda cluster: [f"node/{node.name}" for node in cluster.nodes if node.needs_repair],
    "Karpenter does not replace unhealthy nodes, such as {}",
)
NODE_OVERLAYS = GatedFeature(
    "NodeOverlay",
    lambda settings: settings.node_overlay,
    lambda cluster: [overlay.key for overlay in cluster.overlays.values()],
    "Karpenter ignores the prices and capacities of {}",
)
RESERVATIONS = GatedFeature(
    "ReservedCapacity",
    lambda settings: settings.reserved_capacity,
    lambda cluster: [node_class.key for node_class in cluster.node_classes.values() if node_class.reservations],
    "Karpenter does not plan with the capacity reservations of {}",
)
GATED_FEATURES = (NODE_OVERLAYS, STATIC_POOLS, CAPACITY_BUFFERS, NODE_REPAIR, RESERVATIONS)


def gate_off_cause(feature: GatedFeature, cluster: Cluster) -> Cause:
    users = sorted(feature.users(cluster))
    text = f"the feature gate {feature.gate} is off, so {feature.effect.format(listed(map(called, users)))}"
    in_helm = f"settings.featureGates.{uncapitalized(feature.gate)}"
    advice = f"Turn on the feature gate {feature.gate} ({in_helm} in the Helm chart)."
    field = f"karpenter.featureGates.{feature.gate}"
    return Cause("feature-gate-off", "scenario", field, text, advice, {"featureGate": feature.gate})


def gates_off(cluster: Cluster, settings: KarpenterSettings) -> Iterator[Finding]:
    """A finding for each feature that is used while its gate is off, if the release has that gate."""
    for feature in GATED_FEATURES:
        if (
            not feature.is_on(settings)
            and has_gate(settings.version, feature.gate)
            and (users := sorted(feature.users(cluster)))
        ):
            cause = gate_off_cause(feature, cluster)
            message = f"{capitalized(cause.text)}."
            yield Finding(cause.kind, users[0], Impact.LATENT, cause, message, len(users), affected=tuple(users))
