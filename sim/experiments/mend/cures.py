"""What to try for each kind of cause, the least intrusive first. Nothing here removes a workload or a replica."""

from collections.abc import Iterator, Mapping

from sim.analysis.findings.causes.domains import DOMAIN_CODES
from sim.analysis.phrases import counted
from sim.experiments.mend import pods, pools
from sim.experiments.mend.case import Case, Proposer
from sim.experiments.mend.edits import Proposal
from sim.model.plain import Json

_POLICY, _AFTER = "spec.disruption.consolidationPolicy", "spec.disruption.consolidateAfter"
_GRACE = "spec.template.spec.terminationGracePeriod"

_when_empty = pools.pool_field(_POLICY, "WhenEmpty")
_when_underutilized = pools.pool_field(_POLICY, "WhenEmptyOrUnderutilized")
_grace_period = pools.pool_field(_GRACE, "30m")
_ignore_preferences = pools.setting(
    "Set Karpenter's preferencePolicy to Ignore", "karpenter.preferencePolicy", "Ignore"
)
_spot_to_spot = pools.setting(
    "Turn on the feature gate SpotToSpotConsolidation", "karpenter.featureGates.SpotToSpotConsolidation", True
)
_interruption_queue = pools.setting("Give Karpenter an interruption queue", "karpenter.interruptionQueue", True)
_pack = pools.setting("Have kube-scheduler score by MostAllocated", "kubeScheduler.scoring", "MostAllocated")

_CURES: dict[str, tuple[Proposer, ...]] = {
    "unreachable-domain": (
        pods.narrow_to_launchable,
        pods.honour_taints,
        pools.add_domains,
        pods.tolerate,
        pods.soften_spread,
        pools.reachable_domains,
    ),
    "phantom-domain": (pools.remove_domains, pools.raise_limits, pods.narrow_to_launchable, pods.soften_spread),
    "min-domains": (pods.lower_min_domains, pods.soften_spread),
    "spread-conflict": (pods.soften_spread,),
    "undefined-key": (pods.soften_spread, pods.prefer_affinity),
    **dict.fromkeys(("affinity", "anti-affinity", "affinity-to-daemonset"), (pods.prefer_affinity,)),
    **dict.fromkeys(("unseen-domains", "soft-spread"), (pods.demand_domains,)),
    "not-rebalanced": (pods.count_by_revision,),
    "taint": (pods.tolerate,),
    "selector": (pools.supply_label, pods.stop_selecting),
    "feature-gate-off": (pools.turn_gate_on,),
    "static-pool-full": (pools.raise_replicas,),
    "limits": (pools.raise_limits,),
    **dict.fromkeys(
        ("too-large", "resources", "no-capacity", "empty-pool", "min-values", "volume", "spot-types", "born-drifted"),
        (pools.widen,),
    ),
    "uncounted-daemonset": (pods.stop_selecting,),
    "daemonset-no-room": (pods.raise_priority,),
    "short-expiry": (pools.pool_field("spec.template.spec.expireAfter", "720h"),),
    "undrained": (pods.heed_drains,),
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
    **dict.fromkeys(("never-consolidates", "restless"), (pools.pool_field(_AFTER, "1m"),)),
    "prefix-blocker": (_when_empty,),
    "preferences": (_ignore_preferences, pods.drop_preferences),
    "no-interruption-queue": (_interruption_queue,),
    "spot-gate": (_spot_to_spot,),
    "undone-consolidation": (_when_empty, _ignore_preferences, _pack),
    "eager-consolidation": (pools.pool_field(_AFTER, "30m", "2h"), pools.pool_field(_POLICY, "Balanced"), _when_empty),
    **dict.fromkeys(("one-replica", "no-pdb"), (pods.add_pdb,)),
    **dict.fromkeys(("drift", "consolidation", "expiry", "drain", "pool-deleted", "scale-down"), (pods.protect,)),
    **dict.fromkeys(("interruption", "reclaimed"), (pools.move_to_on_demand,)),
    "grace-period": (pools.pool_field(_GRACE, "24h"),),
}


def proposals_for(finding: Json, manifests: Mapping[str, Json]) -> Iterator[Proposal]:
    """Only those whose objects are in the input: an operator's pods, for one, have no template to edit."""
    case = Case(finding, manifests)
    for propose in (_upgrade_to_fix, pods.roll_in_place, *_CURES.get(finding["cause"], ())):
        proposals = _for_all_trapped(propose, case) if finding["cause"] in DOMAIN_CODES else propose(case)
        yield from (proposal for proposal in proposals if proposal.patches.keys() <= manifests.keys())


def upgrade_to(version: str) -> Proposal:
    return Proposal(f"Upgrade Karpenter to {version}", settings={"karpenter.version": version})


def _upgrade_to_fix(case: Case) -> Iterator[Proposal]:
    if version := case.fact("fixedIn"):
        yield upgrade_to(version)


def _for_all_trapped(propose: Proposer, case: Case) -> Iterator[Proposal]:
    """A change to the subject's pods is made to those of every workload in the same trap."""
    subject, *others = case.finding["affected"]
    alike = [Case(case.finding | {"subject": other}, case.manifests) for other in others if other in case.manifests]
    for proposal in propose(case):
        more = _patches_for(propose, alike) if subject in proposal.patches else {}
        if more:
            description = f"{proposal.description}, and likewise {counted(len(more), 'more workload')}"
            yield Proposal(description, {**proposal.patches, **more})
        else:
            yield proposal


def _patches_for(propose: Proposer, cases: list[Case]) -> dict[str, Json]:
    proposals = (proposal for case in cases for proposal in propose(case))
    return {key: patch for proposal in proposals for key, patch in proposal.patches.items()}
