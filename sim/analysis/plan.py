"""What each controller would decide at one instant, with no time passing."""

from dataclasses import dataclass
from typing import Literal

from sim.cloud.provider import Provider
from sim.karpenter import (
    CandidateIndex,
    Command,
    DisruptionMethods,
    KarpenterContext,
    MethodResult,
    PlannedNodeClaim,
    Simulator,
    StaticPoolCount,
    Unconsolidatable,
    budget_message,
    compute_consolidation,
    creation_error,
    describe,
    excess_nodes,
    initial_buffer_pods,
    new_context,
    new_disruption_methods,
    provision,
    static_claim,
)
from sim.kube.preemption import preempt
from sim.kube.scheduler import KubeScheduler
from sim.model.labels import INSTANCE_TYPE
from sim.model.plain import Json
from sim.model.scenario import Scenario
from sim.model.selectors import Expression
from sim.state.cluster import Cluster
from sim.state.events import BufferPodsPlaced
from sim.state.given import events_of
from sim.state.records import LivePod

Part = Literal["bind", "provision", "disrupt"]
PARTS: tuple[Part, ...] = ("bind", "provision", "disrupt")


@dataclass(frozen=True)
class Plan:
    """What kube-scheduler, provisioning and disruption would each decide now. A part not asked for is None."""

    bind: Json | None = None
    provision: Json | None = None
    disrupt: Json | None = None

    def to_dict(self) -> Json:
        return {part: getattr(self, part) for part in PARTS if getattr(self, part) is not None}


def cluster_as_given(scenario: Scenario) -> Provider:
    cluster = Cluster.of(scenario, as_given=True)
    provider = Provider(cluster, scenario)
    shapes = {shape.id: shape for shape in scenario.shapes}
    for event in events_of(scenario.initial, cluster, shapes, provider.price_of):
        cluster.apply(event, 0)
    if cluster.buffers and (counts := initial_buffer_pods(new_context(provider))):
        cluster.apply(BufferPodsPlaced(counts), 0)
    return provider


def plan_of(scenario: Scenario, provider: Provider, only: Part | None = None) -> Plan:
    cluster, parts = provider.cluster, [only] if only else PARTS
    karpenter = new_context(provider)
    return Plan(
        _bind(KubeScheduler(cluster, scenario)) if "bind" in parts else None,
        _provision(karpenter) if "provision" in parts else None,
        _disrupt(karpenter, explain=only is None) if "disrupt" in parts else None,
    )


def _bind(scheduler: KubeScheduler) -> Json:
    unbound = [pod for pod in scheduler.cluster.unbound.values() if not pod.shape.gated]
    nominated = [pod for pod in unbound if pod.nominated_to]
    return {pod.key: _binding(scheduler, pod, nominated) for pod in unbound}


def _binding(scheduler: KubeScheduler, pod: LivePod, nominated: list[LivePod]) -> Json:
    feasible = scheduler.feasible(pod, nominated)
    names = [state.node.name for state in scheduler.cluster.nodes.of(feasible) if state.node]
    by_plugin = scheduler.scores(pod, feasible)[1] if len(names) > 1 else {}
    rows = [dict(zip(by_plugin, row, strict=True)) for row in zip(*by_plugin.values(), strict=True)]
    scores = {name: {"total": sum(row.values()), **row} for name, row in zip(names, rows, strict=False)}
    top = max((score["total"] for score in scores.values()), default=None)
    preemption = None if feasible else preempt(scheduler, pod, nominated)
    return {
        "feasible": sorted(names),
        "scores": scores,
        "best": sorted(name for name in names if top is None or scores[name]["total"] == top),
        "nominated": preemption.node.node.name if preemption and preemption.node.node else None,
        "victims": sorted(victim.key for victim in preemption.victims) if preemption else [],
    }


def _provision(karpenter: KarpenterContext) -> Json:
    results = provision(karpenter)
    pools = [pool for pool in karpenter.cluster.pools.values() if pool.static and karpenter.settings.static_capacity]
    counts = [StaticPoolCount.of(karpenter.cluster, pool) for pool in pools]
    replicas = [claim for count in counts for claim in [static_claim(karpenter, count.pool)] * count.to_create]
    excess = [node.name for count in counts for node in excess_nodes(karpenter, count)]
    return {
        "nodeClaims": [_claim(claim) for claim in (*results.claims, *replicas) if claim.types],
        **({"scaledDown": excess} if excess else {}),
        "existing": {pod.key: node.name for node, pods in results.existing.items() for pod in pods},
        "unschedulable": {pod.key: describe(refusals) for pod, refusals in results.failures.items()},
    }


def _claim(claim: PlannedNodeClaim) -> Json:
    written = [e for e in claim.written_requirements().expressions() if e.key != INSTANCE_TYPE or e.min_values]
    return {
        "nodePool": claim.pool.name,
        "pods": [pod.key for pod in claim.pods],
        "instanceTypes": claim.type_names(),
        "requirements": list(map(_expression, written)),
    }


def _expression(expression: Expression) -> Json:
    least = {"minValues": expression.min_values} if expression.min_values else {}
    return {"key": expression.key, "operator": expression.operator, "values": list(expression.values), **least}


def _disrupt(karpenter: KarpenterContext, *, explain: bool) -> Json:
    """One disruption pass. With `explain`, it also says why consolidation keeps each node."""
    methods = new_disruption_methods(karpenter)
    index = methods.index
    index.refresh()
    blocked = _blocks(index)
    if karpenter.cluster.nodes.unlaunched:
        waiting = "a NodeClaim has not launched yet, so all disruption waits"
        return {"commands": [], "blocked": {node.name: waiting for node in index.candidates} | blocked}
    simulator = Simulator(karpenter)
    command = None
    search = MethodResult()
    for method in methods:
        if command is None and method.can_run:
            search = method.compute_command(simulator)
            command = search.command
            blocked |= _left_by(index, search, method.nodes, method.reason)
    if command is None:
        reasons = _why_unconsolidatable(methods, simulator) if explain else {}
        return {"commands": [], "blocked": reasons | blocked}
    for replacement in command.replacements:
        if over := creation_error(karpenter, replacement):
            return {"commands": [], "blocked": blocked | {node.name: over for node in command.nodes}}
    commands = [command, *search.further_commands]
    for node in (node for one in commands for node in one.nodes):
        blocked.pop(node.name, None)
    return {"commands": list(map(_command, commands)), "blocked": blocked}


def _blocks(index: CandidateIndex) -> dict[str, str]:
    """What blocks each of Karpenter's nodes before any method looks at it."""
    by_pods = {node: candidate.pod_blocker for node, candidate in index.candidates.items() if candidate.pod_blocker}
    return {node.name: block.message for node, block in (index.blockers | by_pods).items() if node.claim}


def _left_by(index: CandidateIndex, search: MethodResult, among: int, reason: str) -> dict[str, str]:
    """Why a disruption method kept nodes: a budget, its timeout, or pods that could not be rescheduled."""
    held = {
        node.name: budget_message(reason, pool)
        for pool in search.pools_out_of_budget
        for node in index.cluster.nodes.of(among & index.in_pool[pool])
        if not index.remaining_budgets(reason, node.bit)[pool]
    }
    if search.untried:
        nodes = index.cluster.nodes.of(among)
        held = {node.name: "the search timed out, perhaps before it reached this node" for node in nodes} | held
    return held | {node.name: why for node, why in search.why_not_replaced.items()}


def _why_unconsolidatable(methods: DisruptionMethods, simulator: Simulator) -> dict[str, str]:
    index = methods.index
    nodes = index.cluster.nodes.of(methods.single_node.nodes)
    outcomes = {node.name: compute_consolidation(index, simulator, [index.candidates[node]]) for node in nodes}
    return {name: str(outcome) for name, outcome in outcomes.items() if isinstance(outcome, Unconsolidatable)}


def _command(command: Command) -> Json:
    return {
        "reason": command.reason,
        "nodes": [node.name for node in command.nodes],
        "replacements": list(map(_claim, command.replacements)),
    }
