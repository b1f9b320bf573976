"""The settings and fields that the accelerators were shown to be sound for.

A setting or field that is not listed here may change how pods are placed in a way that an accelerator does not model.
While one has a value other than its default, the accelerators decline and the plain algorithm runs. List a new one only
after checking the argument at the top of each accelerator's file against it.
"""

from collections.abc import Iterable

import msgspec

from sim.model.nodes import Node, NodeClaim
from sim.model.pods import PodShape
from sim.model.pools import NodePool
from sim.model.scenario import KarpenterSettings
from sim.model.values import Value
from sim.state.cluster import Cluster

_KNOWN: dict[type[Value], str] = {
    KarpenterSettings: """
        version compute_time compute_factor topology_domains domain_lookup interruption_lookup interruption_queue
        preference_policy min_values_policy batch_idle_ms batch_max_ms spot_to_spot reserved_capacity node_repair
        behavior static_capacity capacity_buffer
    """,
    PodShape: """
        namespace labels requests scored scored_incoming node_rule preferred_nodes tolerations spreads pod_terms ports
        priority preempts critical controller controller_selector grace_ms protected_ms deletion_cost start_ms
        ready_delay_ms run_ms gated claims_devices host_network
    """,
    NodePool: """
        name requirements labels taints startup_taints annotations_hash do_not_disrupt node_class node_class_label
        expire_after_ms grace_ms weight limits policy consolidate_after_ms budgets ready deleting static class_missing
        replicas
    """,
    NodeClaim: """
        name labels requirements options requests taints startup_taints created_ms expire_after_ms grace_ms
        do_not_disrupt pool_hash class_hash image_hash outdated provider_id capacity allocatable initialized_ms
        last_pod_event_ms consolidatable drifted_ms drift_reason deleting_ms terminating
    """,
    Node: """
        name labels taints capacity allocatable provider_id created_ms ready cordoned do_not_disrupt deleting_ms
        attach_limits faults
    """,
}

UNKNOWN_FIELDS = {
    kind: {field.name: field.default for field in msgspec.structs.fields(kind) if field.name not in known.split()}
    for kind, known in _KNOWN.items()
}
"""The default of each field that is not listed."""


def knows_settings(settings: KarpenterSettings) -> bool:
    return _knows(KarpenterSettings, [settings])


def knows_cluster(cluster: Cluster) -> bool:
    return (
        _knows(PodShape, cluster.shapes.values())
        and _knows(NodePool, cluster.pools.values())
        and _knows(NodeClaim, (node.claim for node in cluster.nodes if node.claim))
        and _knows(Node, (node.node for node in cluster.nodes if node.node))
    )


def _knows(kind: type[Value], values: Iterable[Value]) -> bool:
    unknown = UNKNOWN_FIELDS[kind]
    return not unknown or all(getattr(value, name) == unknown[name] for value in values for name in unknown)
