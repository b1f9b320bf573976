"""The one table from Karpenter's releases to settings. Versions are the AWS provider's, which users install."""

from typing import Any, NamedTuple

from msgspec.structs import replace

from sim.model.behavior import Behavior
from sim.model.scenario import KarpenterSettings
from sim.model.units import MINUTE

NEWEST = KarpenterSettings().version
MINOR_RELEASES = tuple(f"1.{minor}" for minor in range(int(NEWEST.partition(".")[2]) + 1))
GATES = {
    "NodeRepair": "1.1",
    "ReservedCapacity": "1.3",
    "NodeOverlay": "1.7",
    "StaticCapacity": "1.8",
    "CapacityBuffer": "1.14",
}
"""The first release in which each feature gate does something."""
_LAST_PATCH = 10**6
_REPOSITORIES = {"": "kubernetes-sigs/karpenter", "aws": "aws/karpenter-provider-aws"}


class Release(NamedTuple):
    """A version as numbers, which can be compared."""

    major: int
    minor: int
    patch: int

    @classmethod
    def of(cls, version: str) -> "Release":
        """A version with no patch stands for the last patch of that minor release."""
        major, minor, *patch = map(int, version.split("."))
        return cls(major, minor, patch[0] if patch else _LAST_PATCH)

    def has(self, since: str) -> bool:
        """Whether it has a change. `since` is the first minor release with the change, and then each backport."""
        first, *backports = map(Release.of, since.split())
        return self[:2] >= first[:2] or any(self[:2] == one[:2] and self >= one for one in backports)


def is_newer_than_modelled(version: str) -> bool:
    return Release.of(version)[:2] > Release.of(NEWEST)[:2]


def has_gate(version: str, gate: str) -> bool:
    return Release.of(version).has(GATES[gate])


def commit_url(commit: str) -> str:
    repository, _, digest = commit.rpartition(":")
    return f"https://github.com/{_REPOSITORIES[repository]}/commit/{digest}"


class Change(NamedTuple):
    """An upstream commit that karpsim models, and the setting that stands for it."""

    setting: str
    """A field of Behavior, or else of KarpenterSettings."""
    since: str
    """The first minor release with the change, and then the first patch of each earlier one that got it."""
    commit: str
    effect: str
    """What Karpenter does with the change, and without it."""
    before: Any = False
    """The value of the setting without the change."""
    broken_in: str = "0.0"
    """For a fix of a regression, the minor release that brought the regression."""
    only: tuple[str, ...] = ()
    """For a change that was reverted, the only patches that had it. `since` and `before` are then the revert's."""

    @property
    def is_behavior(self) -> bool:
        return self.setting in Behavior.__struct_fields__

    @property
    def first_release(self) -> str:
        return self.since.split()[0]

    @property
    def label(self) -> str:
        """The releases that have the commit, in brief."""
        return f"{' and '.join(self.only)} only" if self.only else self.first_release

    @property
    def url(self) -> str:
        return commit_url(self.commit)

    def is_missing_from(self, version: str) -> bool:
        release = Release.of(version)
        if self.only:
            return version in self.only
        return release.has(self.broken_in) and not release.has(self.since)

    def nearest_release(self, version: str) -> str:
        """The first version after this one that has the change: a patch of its own minor release, if there is one."""
        own = (one for one in self.since.split()[1:] if Release.of(one)[:2] == Release.of(version)[:2])
        return next(own, self.first_release)

    def copied(self, source: KarpenterSettings, target: KarpenterSettings) -> KarpenterSettings:
        """The target, with this one setting as the source has it."""
        value = {self.setting: self.value_in(source)}
        if self.is_behavior:
            return replace(target, behavior=replace(target.behavior, **value))
        return replace(target, **value)

    def value_in(self, settings: KarpenterSettings) -> Any:
        return getattr(settings.behavior if self.is_behavior else settings, self.setting)


# fmt: off
CHANGES = (
    Change("drain_waits_for_tiers", "1.1", "41df06200",
           "A drain evicts the next tier of pods once the last is gone, and not once it is terminating"),
    Change("terminating_nodes_free_budget", "1.1 1.0.6", "3f4754456",
           "A node frees its disruption budget when its instance starts to terminate, and not when it is gone"),
    Change("defaults_disruption_block", "1.1 1.0.4", "118d63bc4",
           "A NodePool with no `disruption` block consolidates and has a 10% budget, where it had neither"),
    Change("domain_lookup", "1.1", "65aa1bf48",
           "A topology lookup walks the node's own domains, and not all of them", before="scan"),
    Change("drifts_unlisted_types", "1.1", "d22742d57",
           "A node whose instance type is no longer listed drifts, where nothing disrupted it"),
    Change("learns_memory", "1.1", "aws:f9b329249",
           "An instance type's memory is learned from its nodes, and not only estimated"),
    Change("bottlerocket_raid0", "1.1", "aws:55d3322da",
           "Bottlerocket nodes use their instance store under `RAID0`, which they ignored"),
    Change("matches_accelerator_images", "1.1 1.0.3", "aws:79fbbac8e",
           "The `al2023` alias gives NVIDIA and Neuron nodes their own image, and not each other's"),
    Change("has_clock_speed_label", "1.1", "aws:c3e7098d9",
           "Nodes have the label `instance-cpu-sustained-clock-speed-mhz`, and pods may select it"),
    Change("tries_every_daemon_term", "1.2 1.1.1", "8f8e75926",
           "DaemonSet overhead tries every required affinity term, and not the first with the heaviest preference"),
    Change("batches_each_pod_once", "1.2", "83332dbfa",
           "A pod that stays pending extends a batch once, and not every 10 seconds"),
    Change("repairs_more_conditions", "1.2", "aws:10202fec2",
           "Node repair acts on `Ready=Unknown` and on the monitoring agent's conditions, and not only `Ready=False`"),
    Change("reads_spread_policies", "1.3", "45f73ec7a",
           "Spreads read `matchLabelKeys` and the node inclusion policies, and existing nodes add domains"),
    Change("interruption_lookup", "1.3", "aws:78cb8aedb",
           "An interruption message finds its node by an index, and not by listing every node", before="list"),
    Change("skips_unevictable_pods", "1.4 1.0.10 1.1.6 1.2.4 1.3.4", "3cf784a5b",
           "No capacity is planned for a pod under do-not-disrupt or under a PDB that never allows an eviction"),
    Change("relaxes_in_one_visit", "1.4", "e701a7dab",
           "A pod drops all the preferences that it must at once, and does not go to the back of the queue for each"),
    Change("sees_daemon_ports", "1.4", "e94deb287",
           "No node is launched for a pod whose host port a DaemonSet will take"),
    Change("pools_take_turns", "1.4", "4372b5296",
           "Single-node consolidation takes the NodePools in turn, and not all nodes in one order"),
    Change("limits_solve_time", "1.4", "f57f89582",
           "A provisioning pass stops after a minute"),
    Change("emptiness_before_drift", "1.5", "8a6239bd5",
           "Emptiness runs before drift, which no longer takes all empty drifted nodes in one command"),
    Change("emptiness_survives_changes", "1.5 1.0.11 1.1.7 1.2.5 1.3.5 1.4.1", "246a4855a",
           "A node that is no longer empty leaves an emptiness command, and does not cancel it"),
    Change("accepts_any_preference", "1.5", "93c0ef3a4",
           "A pod that prefers a restricted label, such as the hostname, is planned for and not ignored"),
    Change("reserved_capacity", "1.6", "20e1ad48a",
           "The ReservedCapacity gate is on by default"),
    Change("polls_commands_steadily", "1.6", "0611f9b77",
           "A disruption command checks its replacements every second, and does not back off to 10 seconds"),
    Change("deadline_cuts_terminating_pods", "1.6", "58bf1608a",
           "`terminationGracePeriod` also cuts short the pods that are already terminating"),
    Change("reserves_memory_for_all_enis", "1.6 1.5.2", "aws:7ed2a3560",
           "`RESERVED_ENIS` no longer lowers the memory that Karpenter expects the kubelet to reserve"),
    Change("full_subnet_bars_more", "1.6", "aws:277a1cfec",
           "A subnet with no free address is unavailable for every offering, and not only for those that were tried"),
    Change("drift_takes_empty_nodes", "1.7 1.5.4 1.6.3", "86f7024ed",
           "Drift removes empty nodes, and does not leave them to emptiness", broken_in="1.5"),
    Change("overlapping_pdbs_block", "1.7", "f8da711d7",
           "A node with a pod under two PDBs is not disrupted, where its drain started and then hung"),
    Change("max_instance_types", "1.7", "0f4e19a3e",
           "A NodeClaim lists up to 600 instance types, and not 60", before=60),
    Change("launch_timeout_ms", "1.7", "280d3fbe4",
           "A NodeClaim that does not launch is deleted after 5 minutes, and not 15", before=15 * MINUTE),
    Change("ignores_broken_claims", "1.7", "079696a47",
           "No node is launched for a pod whose PVC is lost, being deleted, or unbound under `Immediate`"),
    Change("refuses_device_claims", "1.7", "6a9532040",
           "No node is launched for a pod that uses dynamic resource allocation"),
    Change("has_flex_label", "1.7", "aws:bbd977ecd",
           "Nodes have the label `instance-capability-flex`, and pods may select it"),
    Change("counts_pod_level_resources", "1.8", "06d9ded2c",
           "A pod's own `resources` count, and not only its containers'"),
    Change("domains_by_instance_type", "1.9 1.8.5", "8323c70d7",
           "A spread counts only the domains whose instance types have every label that the pod selects",
           before=True, only=("1.8.4",)),
    Change("volumes_narrow_only_nodes", "1.9", "8ae07cf8b",
           "A volume's zone narrows the pod's node, and no longer the domains that its spread counts"),
    Change("accepts_kubernetes_labels", "1.9", "37f5de7ac",
           "Pods and NodePools may use any `kubernetes.io` or `k8s.io` label"),
    Change("ignores_eviction_soft", "1.9", "aws:33f14b4fe",
           "`evictionSoft` no longer lowers the allocatable that Karpenter expects"),
    Change("filters_spot_by_offering", "1.9", "aws:1b2126a1d",
           "A launch leaves out each spot offering that is dearer than on-demand, and not only whole instance types"),
    Change("has_tenancy_label", "1.9", "aws:ef943b197",
           "Nodes have the label `instance-tenancy`, and pods may select it"),
    Change("has_minimum_drain", "1.10", "0f6f76c57",
           "A drain takes at least 5 seconds"),
    Change("ignores_deleting_volumes", "1.10", "7fbe72f2c",
           "No node is launched for a pod whose PersistentVolume is being deleted"),
    Change("stops_at_node_limit", "1.11", "9f749d9f6",
           "The scheduler stops at `limits.nodes`, where launches stopped only above it"),
    Change("domains_by_node_pool", "1.12 1.11.3", "89c129674",
           "A spread counts only the domains of the NodePools that suit the pod",
           before=True, only=("1.11.0", "1.11.2")),
    Change("reads_do_not_disrupt_durations", "1.12", "501287b36",
           "A pod's do-not-disrupt annotation may be a duration, where only `true` protected it"),
    Change("checks_instance_status", "1.12", "aws:5d7ed72d7",
           "Karpenter polls EC2 for failed status checks and scheduled maintenance, with no queue"),
    Change("claims_have_own_ports", "1.13", "c289801bc",
           "One pass may launch several nodes of a NodePool for pods with the same host port", broken_in="1.4"),
    Change("tries_every_volume_term", "1.13 1.12.2", "7e9d42691",
           "Every topology term of a volume or a StorageClass is tried, and not only the first"),
    Change("status_failure_is_forceful", "1.13 1.12.2", "aws:e39a0ed91",
           "A node that fails its status checks is drained by force, and not gracefully"),
    Change("min_values_failure_deletes_claim", "1.13", "aws:378a6c41b",
           "A NodeClaim that cannot meet `minValues` at launch is deleted, and does not stall provisioning"),
    Change("full_subnet_spares_its_zone", "1.13", "aws:c6c664b6c",
           "A full subnet leaves the other subnets of its zone available"),
    Change("orders_by_saving", "1.14", "43964dc54",
           "Consolidation starts from the most price for its disruption, and not the fewest pods and nearest expiry"),
    Change("empty_by_cost", "1.14", "43964dc54",
           "A node whose pods cost nothing to disrupt counts as empty"),
    Change("destinations_must_settle", "1.14", "c129d43ce",
           "Consolidation moves no pod to a node whose own `consolidateAfter` has not run out"),
    Change("daemons_by_instance_type", "1.14", "dd79c9f2c",
           "A DaemonSet is charged to the instance types that it selects, and not to all of a NodePool's"),
    Change("daemons_see_lifecycle_labels", "1.14", "1b4b3e8c8",
           "A DaemonSet that selects `karpenter.sh/registered` or `initialized` is charged to new nodes"),
)
# fmt: on
CHANGE_OF = {change.setting: change for change in CHANGES}


def settings_of_release(version: str, options: dict[str, Any], behavior: dict[str, Any]) -> KarpenterSettings:
    """The settings that a release has, except for those that are given."""
    missing = [change for change in CHANGES if change.is_missing_from(version)]
    old_options = {change.setting: change.before for change in missing if not change.is_behavior}
    old_behavior = {change.setting: change.before for change in missing if change.is_behavior}
    own: dict[str, Any] = {"version": version, "behavior": Behavior(**old_behavior | behavior)}
    return KarpenterSettings(**old_options | options | own)


def changes_between(one: KarpenterSettings, other: KarpenterSettings) -> list[Change]:
    return [change for change in CHANGES if change.value_in(one) != change.value_in(other)]
