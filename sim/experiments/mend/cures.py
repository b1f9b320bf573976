"""What to try for each kind of cause, the least intrusive first. Nothing here removes a workload or a replica."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from sim.analysis.finding_groups import occurrences_of
from sim.analysis.findings.causes.domains import DOMAIN_CODES
from sim.analysis.findings.finding import CONSOLIDATE_AFTER, CONSOLIDATION_POLICY, EXPIRE_AFTER
from sim.analysis.phrases import called, listed
from sim.experiments.mend import containers, node_classes, pods, pools, startup
from sim.experiments.mend.case import Case, Proposer
from sim.experiments.mend.edits import Proposal
from sim.model.plain import Json
from sim.model.scenario import Scenario

_GRACE = "spec.template.spec.terminationGracePeriod"

_when_empty = pools.pool_field(CONSOLIDATION_POLICY, "WhenEmpty")
_when_underutilized = pools.pool_field(CONSOLIDATION_POLICY, "WhenEmptyOrUnderutilized")
_shorter_wait = pools.pool_field(CONSOLIDATE_AFTER, "1m", "0s")
_grace_period = pools.pool_field(_GRACE, "30m")
_ignore_preferences = pools.setting(
    "Set Karpenter's preferencePolicy to Ignore", "karpenter.preferencePolicy", "Ignore"
)
_spot_to_spot = pools.setting(
    "Turn on the feature gate SpotToSpotConsolidation", "karpenter.featureGates.SpotToSpotConsolidation", True
)
_interruption_queue = pools.setting("Give Karpenter an interruption queue", "karpenter.interruptionQueue", True)
_pack = pools.setting("Have kube-scheduler score by MostAllocated", "kubeScheduler.scoring", "MostAllocated")
_require_domains_and_restart = pods.restarting(pods.require_domains)

_CURES: dict[str, tuple[Proposer, ...]] = {
    "unreachable-domain": (
        pods.narrow_to_launchable,
        pods.honour_taints,
        pools.add_domains,
        pods.tolerate,
        pods.soften_spread,
        pools.another_domain_rule,
    ),
    "phantom-domain": (
        pools.remove_domains,
        pools.raise_limits,
        pods.narrow_to_launchable,
        pods.soften_spread,
        pools.another_domain_rule,
    ),
    "min-domains": (pods.lower_min_domains, pods.soften_spread),
    "spread-conflict": (pods.soften_spread,),
    "undefined-key": (pods.soften_spread, pods.prefer_affinity),
    **dict.fromkeys(("affinity", "anti-affinity", "affinity-to-daemonset"), (pods.prefer_affinity,)),
    **dict.fromkeys(("unseen-domains", "soft-spread"), (pods.require_domains, _require_domains_and_restart)),
    "not-rebalanced": (pods.count_by_revision, pods.restarting(pods.count_by_revision), pods.restarting()),
    "startup-taint-in-taints": (pools.move_to_startup_taints,),
    "pool-order": (pools.prefer_cheaper_pool,),
    "idle-accelerators": (pools.reserve_for_accelerators, pools.prefer_cheaper_pool),
    "no-plain-pool": (pools.add_plain_pool,),
    "no-image": (pools.keep_to_architectures_with_an_image, node_classes.select_by_alias),
    "attach-limit": (startup.spread_volumes, startup.cap_pods_at_volumes),
    "node-class-disk": (node_classes.use_instance_store, node_classes.enlarge_volume),
    "never-initialized": (startup.let_agent_tolerate, startup.delete_stalled_nodes, startup.drop_startup_taints),
    "no-pod-address": (startup.fit_max_pods,),
    "misjudged-size": (startup.declare_devices, node_classes.set_memory_overhead),
    "overlay-conflict": (startup.raise_overlay_weight,),
    "refused-node-claim": (pools.widen,),
    "spot-only-replacement": (pools.require_on_demand,),
    "node-class-not-ready": (node_classes.make_ready,),
    "ami-family": (node_classes.change_image_family,),
    "vm-memory-overhead": (node_classes.set_memory_overhead, pools.widen, containers.lower_requests),
    "volume-in-outage": (containers.use_regional_storage,),
    "ports": (containers.move_host_port,),
    **dict.fromkeys(
        ("too-large", "resources", "learned-memory"), (pools.widen, pools.allow_any_size, containers.lower_requests)
    ),
    "taint": (pods.tolerate,),
    "selector": (pools.supply_label, pods.stop_selecting),
    "feature-gate-off": (pools.turn_gate_on,),
    "static-pool-full": (pools.raise_replicas,),
    "limits": (pools.raise_limits,),
    **dict.fromkeys(
        ("no-capacity", "empty-pool", "min-values", "volume", "spot-types", "born-drifted", "missing-label"),
        (pools.widen,),
    ),
    "uncounted-daemonset": (pods.stop_selecting,),
    "daemonset-no-room": (pods.raise_priority,),
    "short-expiry": (pools.pool_field(EXPIRE_AFTER, "720h"),),
    "undrained": (pods.stop_tolerating_disruption,),
    "false-emptiness": (pods.count_for_emptiness,),
    "do-not-disrupt": (pods.unprotect, _grace_period),
    "node-do-not-disrupt": (pods.unprotect,),
    "overlapping-pdbs": (pods.separate_pdbs, _grace_period),
    "strict-pdb": (pods.loosen_pdb, _grace_period),
    "exhausted-pdb": (pods.evict_unhealthy, _grace_period),
    "zero-budget": (pools.open_budget,),
    "budget-gap": (pools.close_gap,),
    **dict.fromkeys(("budget", "small-budget", "drifted-destinations"), (pools.raise_budget,)),
    **dict.fromkeys(("policy", "balanced"), (_when_underutilized,)),
    **dict.fromkeys(("never-consolidates", "restless"), (_shorter_wait,)),
    "prefix-blocker": (_when_empty,),
    "preferences": (_ignore_preferences, pods.drop_preferences),
    "no-interruption-queue": (_interruption_queue,),
    "spot-gate": (_spot_to_spot,),
    "undone-consolidation": (_when_empty, _ignore_preferences, _pack),
    "eager-consolidation": (
        pools.pool_field(CONSOLIDATE_AFTER, "30m", "2h"),
        pools.pool_field(CONSOLIDATION_POLICY, "Balanced"),
        _when_empty,
    ),
    **dict.fromkeys(("one-replica", "no-pdb"), (pods.add_pdb,)),
    **dict.fromkeys(("drift", "consolidation", "expiry", "drain", "pool-deleted", "scale-down"), (pods.protect,)),
    **dict.fromkeys(("interruption", "reclaimed"), (pools.move_to_on_demand,)),
    "grace-period": (pools.pool_field(_GRACE, "24h"),),
}

_EVICTS_SOONER = "Pods are then evicted to save money more often."
_NO_LONGER_GUARANTEED = "The placement that it asked for is then no longer guaranteed."
_REPLACES_NODES = "The nodes that use it drift and are replaced."
_TRADEOFFS: dict[Proposer, str] = {
    **dict.fromkeys((pods.soften_spread, pods.prefer_affinity, pods.stop_selecting), _NO_LONGER_GUARANTEED),
    **dict.fromkeys((pods.narrow_to_launchable, pods.lower_min_domains), "The pods then spread over fewer domains."),
    **dict.fromkeys((_ignore_preferences, pods.drop_preferences), "Replicas may then share a node or a zone."),
    **dict.fromkeys((_when_underutilized, _shorter_wait, _spot_to_spot), _EVICTS_SOONER),
    **dict.fromkeys((node_classes.enlarge_volume, pools.reserve_for_accelerators), _REPLACES_NODES),
    node_classes.use_instance_store: _REPLACES_NODES,
    node_classes.set_memory_overhead: "Too low a figure launches nodes that pods do not fit, and too high wastes room.",
    startup.drop_startup_taints: "Pods may then start before the agent that they need.",
    startup.fit_max_pods: "Each node then holds fewer pods.",
    node_classes.change_image_family: "Its AMI and user data must be of that family too.",
    **dict.fromkeys(
        (pods.require_domains, _require_domains_and_restart), "Pods then stay pending while a domain is down."
    ),
    pods.tolerate: "Its pods may then use nodes that the taint kept for others.",
    pods.unprotect: "Its pods may then be evicted in the middle of their work.",
    pods.protect: "Their nodes then cannot be consolidated or replaced until they finish.",
    pods.loosen_pdb: "One pod at a time may then be down, which for a single replica is an outage.",
    pods.roll_in_place: "Each rollout then runs one pod short.",
    pods.raise_priority: "Its pods may then preempt others.",
    pools.widen: "The pool may then launch whatever that requirement kept out.",
    pools.allow_any_size: "The pool may then launch whatever those requirements kept out.",
    pools.open_budget: "Pods are then evicted at times when that budget forbade it.",
    pools.raise_limits: "The pool can then spend that much more.",
    pools.raise_budget: "More nodes are then disrupted at once.",
    pools.prefer_cheaper_pool: "Every pod that can use that pool then goes to it first.",
    pools.add_plain_pool: "The new pool has no limits, and takes every pod that can use it.",
    startup.delete_stalled_nodes: "If the fault is not that node's own, its replacement will stall too.",
    startup.cap_pods_at_volumes: "Every node of that class then holds no more pods than that.",
    node_classes.select_by_alias: "Its nodes are then replaced, now and with each new image from AWS.",
    containers.lower_requests: "The pods must really need no more than that.",
    containers.move_host_port: "Its clients must then use the new port.",
    containers.use_regional_storage: "The data must be copied there, and EFS is slower and costs more than EBS.",
    _grace_period: "After that time, PDBs and do-not-disrupt no longer protect a pod.",
    _when_empty: "Its underused nodes are then kept.",
}

FULLY_SIMULATED_CAUSES = frozenset(
    ("policy", "balanced", "never-consolidates", "spot-gate", "preferences", "small-budget", "spot-types")
) | {"pool-order", "limits", "zero-budget", "min-values", "startup-taint-in-taints", "node-class-disk"}
"""The causes whose advice offers nothing beyond their cures, so that it is withheld if those all change nothing."""


def has_cures(finding: Json) -> bool:
    return finding["cause"] in _CURES or any(finding["evidence"].get(name) for name in ("fixedIn", "surge"))


def proposals_for(finding: Json, manifests: Mapping[str, Json], scenario: Scenario) -> Iterator[Proposal]:
    """Only those whose objects are in the input: an operator's pods, for one, have no template to edit."""
    first, *others = (Case(one, manifests, scenario) for one in _separately(finding))
    for propose in (_upgrade_to_fix, pods.roll_in_place, *_CURES.get(finding["cause"], ())):
        alike = [_possible(propose, case) for case in others]
        for index, proposal in enumerate(_possible(propose, first)):
            whole = _for_all(proposal, [some[min(index, len(some) - 1)] for some in alike if some])
            yield replace(whole, tradeoff=f"{_TRADEOFFS.get(propose, '')} {whole.tradeoff}".strip())


def _separately(finding: Json) -> Iterator[Json]:
    """A finding for each occurrence, and for each workload that the same domains limit."""
    for one in occurrences_of(finding):
        subjects = one["affected"] if one["cause"] in DOMAIN_CODES else [one["subject"]]
        yield from (one | {"subject": subject} for subject in subjects)


def _possible(propose: Proposer, case: Case) -> list[Proposal]:
    return [proposal for proposal in propose(case) if proposal.keys <= case.manifests.keys()]


def _for_all(first: Proposal, others: list[Proposal]) -> Proposal:
    """The same change, made to every object that has the same cause."""
    whole = first
    for other in others:
        if other.settings.keys() - whole.settings.keys() or other.objects or not other.keys <= whole.keys:
            whole = whole.joined(other, "")
    added = [one["metadata"]["name"] for one in whole.objects if one not in first.objects]
    more = listed([*map(called, sorted(whole.keys - first.keys)), *added], most=2)
    return replace(whole, description=f"{first.description}, and likewise for {more}" if more else first.description)


def upgrade_to(version: str) -> Proposal:
    return Proposal(f"Upgrade Karpenter to {version}", settings={"karpenter.version": version})


def _upgrade_to_fix(case: Case) -> Iterator[Proposal]:
    if version := case.fact("fixedIn"):
        yield upgrade_to(version)
