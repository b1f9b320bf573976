"""How an interruption message finds its NodeClaim and Node, under each value of `interruptionLookup`."""

from collections.abc import Sequence

from sim.karpenter.compute import ComputeClock
from sim.karpenter.context import KarpenterContext
from sim.model.nodes import instance_id
from sim.state.records import StateNode

MESSAGES_PER_POLL = 10


def find_nodes(karpenter: KarpenterContext, instances: Sequence[str], clock: ComputeClock) -> list[StateNode | None]:
    """The node of each instance that one non-empty poll names, or None where Karpenter has no NodeClaim for it."""
    karpenter.counters.interruption_polls += 1
    karpenter.counters.interruption_messages += len(instances)
    lists, before = karpenter.settings.interruption_lookup == "list", karpenter.counters.interruption_examined
    found = (_from_lists if lists else _from_indexes)(karpenter, instances)
    clock.note_poll(len(instances), karpenter.counters.interruption_examined - before if lists else 0)
    return found


def _from_lists(karpenter: KarpenterContext, instances: Sequence[str]) -> list[StateNode | None]:
    """Karpenter before 1.3 lists every NodeClaim and every Node, and maps both by instance ID."""
    claims: dict[str, StateNode] = {}
    nodes: dict[str, StateNode] = {}
    for state in karpenter.cluster.nodes:
        for listed, by_instance in ((state.claim, claims), (state.node, nodes)):
            if listed:
                karpenter.counters.interruption_examined += 1
                by_instance[instance_id(listed.provider_id)] = state
    return [nodes.get(instance, claims[instance]) if instance in claims else None for instance in instances]


def _from_indexes(karpenter: KarpenterContext, instances: Sequence[str]) -> list[StateNode | None]:
    found: list[StateNode | None] = []
    for instance in instances:
        state = karpenter.cluster.nodes.by_instance.get(instance)
        managed = state if state and state.claim else None
        if managed:
            karpenter.counters.interruption_examined += 2 if managed.node else 1
        found.append(managed)
    return found
