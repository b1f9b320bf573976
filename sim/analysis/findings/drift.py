"""What exactly made a node drift, beyond Karpenter's one-word reason."""

from collections import defaultdict
from collections.abc import Iterator

from sim.analysis.cluster_view import ClusterView
from sim.analysis.findings.finding import POOL_REQUIREMENTS, Cause, Finding, Impact
from sim.analysis.phrases import counted, listed
from sim.model.labels import INSTANCE_TYPE
from sim.model.nodes import NodeClaim
from sim.model.pools import NodePool
from sim.model.requirements import Requirement, Requirements
from sim.state import events
from sim.state.cluster import Cluster

_REQUIREMENTS = "RequirementsDrifted"
_OF_THE_CLASS = {
    "NodeClassDrift": "the spec of node class {} has changed since it was launched",
    "AMIDrift": "node class {} now selects another AMI",
    "SubnetDrift": "node class {} no longer selects its subnet",
    "SecurityGroupDrift": "node class {} now selects other security groups",
    "CapacityReservationDrift": "node class {} no longer selects its capacity reservation",
    "PlacementGroupDrift": "node class {} now selects another placement group",
}


def why_drifted(claim: NodeClaim, pool: NodePool) -> str:
    """The reason with its detail. The claim and the pool must be as they were while the node was drifted."""
    reason = claim.drift_reason
    if reason == _REQUIREMENTS:
        detail = listed(_describe_unmet(claim, pool, wanted) for wanted in _unmet(claim, pool))
    elif reason == "NodePoolDrifted":
        changes = listed(_template_changes(claim, pool))
        detail = f"the template of NodePool {pool.name} has changed{f' in {changes}' if changes else ''}"
    else:
        detail = _OF_THE_CLASS.get(reason, "").format(pool.node_class)
    return f"{reason}: {detail}" if detail else reason


def _unmet(claim: NodeClaim, pool: NodePool) -> list[Requirement]:
    own = Requirements.parse(labels=claim.labels)
    return [wanted for wanted in Requirements.parse(pool.requirements) if not own.allows(wanted)]


def _describe_unmet(claim: NodeClaim, pool: NodePool, wanted: Requirement) -> str:
    has = f"has {wanted.key}={claim.labels[wanted.key]}" if wanted.key in claim.labels else "lacks that label"
    return f"NodePool {pool.name} requires {wanted}, and the NodeClaim {has}"


def _template_changes(claim: NodeClaim, pool: NodePool) -> Iterator[str]:
    """A NodeClaim does not record which labels came from the template, so one that was removed is not seen."""
    yield from (f"the label {key}" for key, value in pool.node_labels.items() if claim.labels.get(key) != value)
    yield from (f"the taint {taint}" for taint in sorted({*claim.taints} ^ {*pool.taints}, key=str))
    startup = {*claim.startup_taints} ^ {*pool.startup_taints}
    yield from (f"the startup taint {taint}" for taint in sorted(startup, key=str))
    if claim.expire_after_ms != pool.expire_after_ms:
        yield "expireAfter"
    if claim.grace_ms != pool.grace_ms:
        yield "terminationGracePeriod"


class MissingLabels:
    """Records the nodes that drifted only because they lack a label that their NodePool requires."""

    def __init__(self) -> None:
        self._claims: defaultdict[tuple[NodePool, Requirement], list[NodeClaim]] = defaultdict(list)

    def note_drift(self, cluster: Cluster, event: events.NodeDrifted) -> None:
        node = cluster.nodes[event.node]
        claim, pool = node.claim, cluster.pools.get(node.pool)
        if event.reason == _REQUIREMENTS and claim and pool:
            unmet = _unmet(claim, pool)
            if unmet and all(wanted.key not in claim.labels for wanted in unmet):
                self._claims[pool, unmet[0]].append(claim)

    def findings(self, view: ClusterView) -> Iterator[Finding]:
        """Such a drift is needless if the same instance type would get the label when it is launched again."""
        for (pool, wanted), claims in self._claims.items():
            if count := sum(_type_meets(view, pool, claim, wanted) for claim in claims):
                yield _finding(pool, wanted, count)


def _type_meets(view: ClusterView, pool: NodePool, claim: NodeClaim, wanted: Requirement) -> bool:
    table = view.provider.instance_types(pool)
    index = table.index.get(claim.labels.get(INSTANCE_TYPE, ""))
    if index is None or wanted.key not in table.by_key:
        return False
    return bool(table.intersecting(Requirements.of([wanted])) >> index & 1)


def _finding(pool: NodePool, wanted: Requirement, count: int) -> Finding:
    text = (
        f"NodePool {pool.name} requires {wanted}. Their instance types meet that, but their NodeClaims lack the label, "
        "as those do that an older Karpenter made"
    )
    advice = f"Add the requirement on {wanted.key} only when the nodes are to be replaced anyway."
    cause = Cause("missing-label", pool.key, POOL_REQUIREMENTS, text, advice, {"keys": [wanted.key]})
    message = f"{counted(count, 'node')} drifted needlessly: {text}."
    return Finding("needless-drift", pool.key, Impact.RISK, cause, message, count)
