"""The settings and fields that the accelerators were shown to be sound for.

A setting or field that is not listed here may change how pods are placed in a way that an accelerator does not model.
While one has a value other than its default, the accelerators decline and the plain algorithm runs. List a new one only
after checking the argument at the top of each accelerator's file against it.
"""

from collections.abc import Iterable

import msgspec

from sim.model.behavior import Behavior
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
        node_overlay
    """,
    PodShape: """
        namespace labels requests scored scored_incoming node_rule preferred_nodes tolerations spreads pod_terms ports
        priority preempts critical controller controller_selector grace_ms protected_ms deletion_cost start_ms
        ready_delay_ms run_ms gated claims_devices admission pod_level_requests host_network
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
        launched_with
    """,
    Node: """
        name labels taints capacity allocatable provider_id created_ms ready cordoned do_not_disrupt deleting_ms
        attach_limits faults
    """,
}

_BEHAVIOR = """
    skips_unevictable_pods accepts_any_preference accepts_kubernetes_labels ignores_broken_claims
    ignores_deleting_volumes refuses_device_claims counts_pod_level_resources batches_each_pod_once relaxes_in_one_visit
    limits_solve_time claims_have_own_ports stops_at_node_limit max_instance_types reads_spread_policies
    volumes_narrow_only_nodes tries_every_volume_term domains_by_instance_type domains_by_node_pool
    tries_every_daemon_term sees_daemon_ports daemons_by_instance_type daemons_see_lifecycle_labels
    defaults_disruption_block terminating_nodes_free_budget emptiness_before_drift drift_takes_empty_nodes
    emptiness_survives_changes pools_take_turns overlapping_pdbs_block reads_do_not_disrupt_durations orders_by_saving
    empty_by_cost destinations_must_settle launch_timeout_ms drain_waits_for_tiers deadline_cuts_terminating_pods
    has_minimum_drain learns_memory bottlerocket_raid0 reserves_memory_for_all_enis ignores_eviction_soft
    filters_spot_by_offering checks_instance_status status_failure_is_forceful min_values_failure_deletes_claim
    repairs_more_conditions drifts_unlisted_types full_subnet_bars_more full_subnet_spares_its_zone
    polls_commands_steadily matches_accelerator_images has_clock_speed_label has_flex_label has_tenancy_label
"""
_SOUND_UNDER = dict.fromkeys(
    ("pruning", "early_exit", "cost_bounds", "partial_simulation"), frozenset(_BEHAVIOR.split())
)
"""The behavior settings that each accelerator is sound under, whatever their values.

Most change only the pods, templates, domains or candidates that an accelerator is given. Of those that change the
solve, none undoes a placement or frees room or a port. A pod that is relaxed on a later visit is one that a partial
simulation has left unplaced, and so counts in any domain or in none. It stops at a pod whose volumes join
its affinity, or whose ports a NodePool's claims share. Pod-level requests that Karpenter does not read are the
exception, and `knows_cluster` declines while a pod has any.
"""

UNKNOWN_FIELDS = {
    kind: {field.name: field.default for field in msgspec.structs.fields(kind) if field.name not in known.split()}
    for kind, known in _KNOWN.items()
}
"""The default of each field that is not listed."""


def knows_settings(settings: KarpenterSettings, accelerator: str) -> bool:
    behavior, today = settings.behavior, Behavior()
    changed = {name for name in Behavior.__struct_fields__ if getattr(behavior, name) != getattr(today, name)}
    return _knows(KarpenterSettings, [settings]) and changed <= _SOUND_UNDER[accelerator]


def knows_cluster(cluster: Cluster) -> bool:
    if not cluster.behavior.counts_pod_level_resources and any(s.pod_level_requests for s in cluster.shapes.values()):
        return False
    return not any(UNKNOWN_FIELDS.values()) or (
        _knows(PodShape, cluster.shapes.values())
        and _knows(NodePool, cluster.pools.values())
        and _knows(NodeClaim, (node.claim for node in cluster.nodes if node.claim))
        and _knows(Node, (node.node for node in cluster.nodes if node.node))
    )


def _knows(kind: type[Value], values: Iterable[Value]) -> bool:
    unknown = UNKNOWN_FIELDS[kind]
    return not unknown or all(getattr(value, name) == unknown[name] for value in values for name in unknown)
