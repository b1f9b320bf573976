"""The parts of the made-up clusters. They are model values, since manifests would take long to read."""

from collections.abc import Sequence
from typing import Any

from sim.analysis.plan import cluster_as_given
from sim.karpenter import KarpenterContext, new_context
from sim.model import labels
from sim.model.nodes import Node, NodeClaim
from sim.model.pods import Pod, PodShape
from sim.model.pools import NodePool
from sim.model.resources import CPU, MEMORY, PODS
from sim.model.scenario import CloudSettings, Scenario
from sim.model.selectors import Selector
from sim.model.timeline import Apply
from sim.model.units import GIB, MIB
from sim.model.values import Labels, Resources

POOL = NodePool("default")

_ZONES = CloudSettings().zones
_ROOM = Resources({CPU: 4000, MEMORY: 16 * GIB, PODS: 58})
_REQUESTS = Resources({CPU: 100, MEMORY: 128 * MIB, PODS: 1})
_NODE_LABELS = POOL.node_labels.plus(
    {
        labels.INSTANCE_TYPE: "m5.xlarge",
        labels.CAPACITY_TYPE: labels.SPOT,
        labels.REGISTERED: "true",
        labels.INITIALIZED: "true",
    }
)


def empty_nodes(count: int) -> Apply:
    """An action that adds empty nodes, with their NodeClaims and their NodePool."""
    claims, nodes = [], []
    for number in range(count):
        name, zone = f"node-{number:06}", _ZONES[number % len(_ZONES)]
        own = _NODE_LABELS.plus({labels.ZONE: zone, labels.HOSTNAME: name})
        shared: dict[str, Any] = {
            "provider_id": f"aws:///{zone}/i-{number:017x}",
            "capacity": _ROOM,
            "allocatable": _ROOM,
        }
        claims.append(NodeClaim(name, own, initialized_ms=0, **shared))
        nodes.append(Node(name, own, **shared))
    return Apply(0, (POOL,), tuple(claims), tuple(nodes))


def selector_of(app: str) -> Selector:
    return Selector(Labels({"app": app}))


def shape_of(app: str, **rules: Any) -> PodShape:
    return PodShape("default", Labels({"app": app}), _REQUESTS, (_REQUESTS[CPU], _REQUESTS[MEMORY]), **rules)


def pending(shapes: Sequence[PodShape], replicas: int) -> tuple[Pod, ...]:
    named = [(f"default/{shape.labels['app']}-{number}", shape) for shape in shapes for number in range(replicas)]
    return tuple(Pod(key, shape.id, key, unschedulable=True) for key, shape in named)


def ready_to_solve(scenario: Scenario) -> KarpenterContext:
    """A Karpenter whose views of the cluster are already built, so that a timing covers only the solve."""
    karpenter = new_context(cluster_as_given(scenario))
    karpenter.refresh()
    return karpenter
