"""Karpenter's decisions. They read the cluster, and know nothing of timers, SQL or files.

Other packages use only the names that are imported here.
"""

from sim.karpenter.compute import TIME_LIMITS_MS
from sim.karpenter.context import KarpenterContext
from sim.karpenter.counters import Counters
from sim.karpenter.disruption.budgets import UNLIMITED, allowed_disruptions, next_budget_change, window
from sim.karpenter.disruption.candidate_index import CandidateIndex
from sim.karpenter.disruption.candidates import Candidate, DisruptionBlocker, consolidatable_at_ms
from sim.karpenter.disruption.commands import Command
from sim.karpenter.disruption.consolidation import SPOT_TO_SPOT_TYPES, Unconsolidatable, compute_consolidation
from sim.karpenter.disruption.methods import DisruptionMethods
from sim.karpenter.disruption.methods.method import Method, MethodResult, budget_message
from sim.karpenter.disruption.simulate import Simulator
from sim.karpenter.disruption.validation import VALIDATION_DELAY_MS, validate
from sim.karpenter.drift import drift_reason
from sim.karpenter.interruption import MESSAGES_PER_POLL, find_nodes
from sim.karpenter.movable import background_pods, is_protected, is_provisionable, is_reschedulable, virtual_pods
from sim.karpenter.provisioning import (
    below_min_values,
    creation_error,
    exceeded_limit,
    initial_buffer_pods,
    node_claim,
    nomination_ms,
    provision,
)
from sim.karpenter.repair import fault_to_repair, pool_health
from sim.karpenter.scheduling.input import SchedulingInput
from sim.karpenter.scheduling.limits import RemainingLimits
from sim.karpenter.scheduling.node_affinity import alternatives
from sim.karpenter.scheduling.node_claim_template import NodeClaimTemplate
from sim.karpenter.scheduling.preferences import without_preferences
from sim.karpenter.scheduling.refusals import Refusal, describe
from sim.karpenter.scheduling.results import PlannedNodeClaim, SchedulingResults
from sim.karpenter.scheduling.topology_constraint import TopologyConstraint
from sim.karpenter.scheduling.topology_domains import could_host
from sim.karpenter.scheduling.topology_group import DomainGroup
from sim.karpenter.scheduling.volumes import volume_alternatives
from sim.karpenter.static_pools import StaticPoolCount, excess_nodes, missing_static_nodes, static_claim
from sim.karpenter.wiring import new_context, new_disruption_methods

__all__ = [
    "MESSAGES_PER_POLL",
    "SPOT_TO_SPOT_TYPES",
    "TIME_LIMITS_MS",
    "UNLIMITED",
    "VALIDATION_DELAY_MS",
    "Candidate",
    "CandidateIndex",
    "Command",
    "Counters",
    "DisruptionBlocker",
    "DisruptionMethods",
    "DomainGroup",
    "KarpenterContext",
    "Method",
    "MethodResult",
    "NodeClaimTemplate",
    "PlannedNodeClaim",
    "Refusal",
    "RemainingLimits",
    "SchedulingInput",
    "SchedulingResults",
    "Simulator",
    "StaticPoolCount",
    "TopologyConstraint",
    "Unconsolidatable",
    "allowed_disruptions",
    "alternatives",
    "background_pods",
    "below_min_values",
    "budget_message",
    "compute_consolidation",
    "consolidatable_at_ms",
    "could_host",
    "creation_error",
    "describe",
    "drift_reason",
    "exceeded_limit",
    "excess_nodes",
    "fault_to_repair",
    "find_nodes",
    "initial_buffer_pods",
    "is_protected",
    "is_provisionable",
    "is_reschedulable",
    "missing_static_nodes",
    "new_context",
    "new_disruption_methods",
    "next_budget_change",
    "node_claim",
    "nomination_ms",
    "pool_health",
    "provision",
    "static_claim",
    "validate",
    "virtual_pods",
    "volume_alternatives",
    "window",
    "without_preferences",
]
