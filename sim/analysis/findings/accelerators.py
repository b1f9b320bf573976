"""Nodes whose GPUs or other accelerators no pod asks for, and the NodePool that their pods could have."""

from collections.abc import Iterable
from itertools import count

from msgspec.structs import replace

from sim.analysis.cluster_view import ClusterView, owner_of
from sim.analysis.findings.finding import POOL_REQUIREMENTS, POOL_TAINTS, Cause
from sim.analysis.findings.moves import movable
from sim.analysis.phrases import called, listed
from sim.karpenter import NodeClaimTemplate
from sim.model.labels import ARCH, CAPACITY_TYPE, INSTANCE_TYPE, OS, ZONE
from sim.model.plain import Json
from sim.model.pools import NodePool
from sim.model.selectors import Expression
from sim.model.values import NO_LABELS, NO_RESOURCES
from sim.state.records import StateNode

_ACCELERATORS = ("nvidia.com/gpu", "amd.com/gpu", "habana.ai/gaudi", "aws.amazon.com/neuron")
_ACCELERATOR_DOMAINS = tuple(name.partition("/")[0] for name in _ACCELERATORS)
_ORDINARY_EC2_TYPES = (
    Expression("karpenter.k8s.aws/instance-category", "In", ("c", "m", "r")),
    Expression("karpenter.k8s.aws/instance-generation", "Gt", ("4",)),
)


def has_idle_accelerators(node: StateNode) -> bool:
    return bool(_accelerator_of(node)) and not any(
        pod.shape.claims_devices or _asks_for_one(pod.shape.requests) for pod in movable([node])
    )


def _accelerator_of(node: StateNode) -> str:
    return next((name for name in _ACCELERATORS if node.claim and node.claim.capacity.get(name)), "")


def _asks_for_one(requests: Iterable[str]) -> bool:
    """Slices and cores of an accelerator have other names in the same domain."""
    return any(name.partition("/")[0] in _ACCELERATOR_DOMAINS for name in requests)


def has_only_accelerators(template: NodeClaimTemplate) -> bool:
    plain = template.types
    for name in _ACCELERATORS:
        plain &= ~template.instance_types.fitting({name: 1})
    return not plain


def plain_pool_like(view: ClusterView, pool: NodePool, nodes: list[StateNode]) -> NodePool:
    """A pool of ordinary types, on the platform of these nodes. It has no label, as a pod may select one for a GPU."""
    kept = [replace(one, min_values=None) for one in pool.requirements if one.key in (ZONE, CAPACITY_TYPE)]
    for key in (ARCH, OS):
        if values := sorted({node.labels[key] for node in nodes if key in node.labels}):
            kept.append(Expression(key, "In", tuple(values)))
    names = (f"plain-{number}" if number > 1 else "plain" for number in count(1))
    name = next(name for name in names if name not in view.cluster.pools)
    requirements = (*kept, *_ordinary_types(view, pool))
    return replace(pool, name=name, requirements=requirements, labels=NO_LABELS, taints=(), limits=NO_RESOURCES)


def _ordinary_types(view: ClusterView, pool: NodePool) -> tuple[Expression, ...]:
    catalog = view.provider.instance_types(pool).catalog
    if catalog.is_ec2:
        return _ORDINARY_EC2_TYPES
    accelerated = (kind.name for kind in catalog.instance_types if any(map(kind.capacity.get, _ACCELERATORS)))
    return (Expression(INSTANCE_TYPE, "NotIn", tuple(accelerated)),)


def idle_accelerators_cause(view: ClusterView, pool: NodePool, rival: NodePool, nodes: list[StateNode]) -> Cause:
    facts = _facts(view, pool, nodes) | {"cheaperPool": rival.name}
    text = f"no taint of NodePool {pool.name} keeps out {_plain_pods(nodes)}"
    advice = f"Give NodePool {pool.name} a taint that only the pods which need {facts['resource']} tolerate."
    return Cause("idle-accelerators", pool.key, POOL_TAINTS, text, advice, facts)


def no_plain_pool_cause(view: ClusterView, pool: NodePool, added: NodePool, nodes: list[StateNode]) -> Cause:
    written = [{"key": one.key, "operator": one.operator, "values": list(one.values)} for one in added.requirements]
    facts = _facts(view, pool, nodes) | {"newPool": added.name, "requirements": written}
    text = f"every type of NodePool {pool.name} has accelerators, and no pool without them takes {_plain_pods(nodes)}"
    advice = f"Add a NodePool without accelerators that takes those pods, with a higher weight than {pool.name}."
    return Cause("no-plain-pool", pool.key, POOL_REQUIREMENTS, text, advice, facts)


def _plain_pods(nodes: list[StateNode]) -> str:
    owners = listed(called(owner_of(pod)) for pod in movable(nodes))
    return f"the pods of {owners}, which ask for no {_accelerator_of(nodes[0])}"


def _facts(view: ClusterView, pool: NodePool, nodes: list[StateNode]) -> Json:
    belonging = (
        owner_of(pod)
        for pod in view.cluster.pods.values()
        if _asks_for_one(pod.shape.requests) or (pod.shape.is_daemon and pod.node and pod.node.pool == pool.name)
    )
    return {"resource": _accelerator_of(nodes[0]), "needToleration": sorted(set(belonging))}
