"""The rules that differ between Karpenter's releases."""

from sim.model.units import MINUTE
from sim.model.values import Value

LABEL_SETTINGS = {
    "karpenter.k8s.aws/instance-cpu-sustained-clock-speed-mhz": "has_clock_speed_label",
    "karpenter.k8s.aws/instance-capability-flex": "has_flex_label",
    "karpenter.k8s.aws/instance-tenancy": "has_tenancy_label",
}
"""The well-known labels that came after 1.0, each with its setting."""


class Behavior(Value, frozen=True):
    """One setting for each rule that a release changed. The defaults are 1.14's.

    `sim.model.releases.CHANGES` says what each one means, and which releases have it otherwise.
    """

    # Which pods Karpenter plans for, and how it reads them
    skips_unevictable_pods: bool = True
    accepts_any_preference: bool = True
    accepts_kubernetes_labels: bool = True
    ignores_broken_claims: bool = True
    ignores_deleting_volumes: bool = True
    refuses_device_claims: bool = True
    counts_pod_level_resources: bool = True

    # The scheduler
    batches_each_pod_once: bool = True
    relaxes_in_one_visit: bool = True
    limits_solve_time: bool = True
    claims_have_own_ports: bool = True
    stops_at_node_limit: bool = True
    max_instance_types: int = 600

    # Topology and volumes
    reads_spread_policies: bool = True
    volumes_narrow_only_nodes: bool = True
    tries_every_volume_term: bool = True
    domains_by_instance_type: bool = False
    domains_by_node_pool: bool = False

    # DaemonSet overhead
    tries_every_daemon_term: bool = True
    sees_daemon_ports: bool = True
    daemons_by_instance_type: bool = True
    daemons_see_lifecycle_labels: bool = True

    # Disruption
    defaults_disruption_block: bool = True
    terminating_nodes_free_budget: bool = True
    emptiness_before_drift: bool = True
    drift_takes_empty_nodes: bool = True
    emptiness_survives_changes: bool = True
    pools_take_turns: bool = True
    overlapping_pdbs_block: bool = True
    reads_do_not_disrupt_durations: bool = True
    orders_by_saving: bool = True
    empty_by_cost: bool = True
    destinations_must_settle: bool = True

    # Launching and draining
    polls_commands_steadily: bool = True
    launch_timeout_ms: int = 5 * MINUTE
    drain_waits_for_tiers: bool = True
    deadline_cuts_terminating_pods: bool = True
    has_minimum_drain: bool = True

    # The AWS provider
    learns_memory: bool = True
    bottlerocket_raid0: bool = True
    reserves_memory_for_all_enis: bool = True
    ignores_eviction_soft: bool = True
    drifts_unlisted_types: bool = True
    full_subnet_bars_more: bool = True
    full_subnet_spares_its_zone: bool = True
    filters_spot_by_offering: bool = True
    repairs_more_conditions: bool = True
    checks_instance_status: bool = True
    status_failure_is_forceful: bool = True
    min_values_failure_deletes_claim: bool = True
    matches_accelerator_images: bool = True
    has_clock_speed_label: bool = True
    has_flex_label: bool = True
    has_tenancy_label: bool = True

    @property
    def unknown_labels(self) -> frozenset[str]:
        """The labels that are well known today, and that these rules neither give a node nor let a pod select."""
        return frozenset(label for label, setting in LABEL_SETTINGS.items() if not getattr(self, setting))


def was_restricted(label: str) -> bool:
    """Whether Karpenter before 1.9 refused a label for its domain, unless it was a well-known one."""
    domain = label.rpartition("/")[0]
    allowed = ("kops.k8s.io", "node.kubernetes.io", "node-restriction.kubernetes.io")
    return domain.endswith(("kubernetes.io", "k8s.io")) and not domain.endswith(allowed)
