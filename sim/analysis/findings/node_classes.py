"""NodePools that are not Ready because their node class does not exist."""

from collections.abc import Iterator

from sim.analysis.findings.finding import Cause, Finding, Impact
from sim.analysis.phrases import listed
from sim.inputs.diagnostics import suggestion
from sim.model.pools import NodePool
from sim.state.cluster import Cluster


def missing_class_cause(cluster: Cluster, pool: NodePool) -> Cause:
    name, others = pool.node_class, sorted(cluster.node_classes)
    text = f"NodePool {pool.name} is not Ready and launches nothing, because its node class {name} does not exist"
    advice = f"Add the node class {name} to the input, or correct the pool's nodeClassRef"
    advice += suggestion(name, others) or (f" to name {listed(others, joint='or')}." if others else ".")
    facts = {"nodeClass": name}
    return Cause("missing-node-class", pool.key, "spec.template.spec.nodeClassRef.name", text, advice, facts)


def missing_classes(cluster: Cluster) -> Iterator[Finding]:
    """A finding for each pool whose node class is missing, even while other pools take its pods."""
    for pool in cluster.pools.values():
        if pool.class_missing:
            cause = missing_class_cause(cluster, pool)
            yield Finding(cause.kind, pool.key, Impact.LATENT, cause, f"{cause.text}.", size=1)
