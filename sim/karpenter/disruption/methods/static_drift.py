"""Replacing the drifted nodes of static NodePools."""

from itertools import islice

from sim.karpenter.disruption.candidate_order import CandidateOrder, SortKey
from sim.karpenter.disruption.candidates import Candidate
from sim.karpenter.disruption.commands import Command
from sim.karpenter.disruption.methods.drift import Drift
from sim.karpenter.disruption.methods.method import MethodInput, MethodResult
from sim.karpenter.static_pools import StaticPoolCount, static_claim


class RandomOrder(CandidateOrder):
    """Static drift does not sort its candidates."""

    def sort_key(self, candidate: Candidate) -> SortKey:
        return (candidate.tie_break,)


class StaticDrift(Drift):
    """Replaces drifted nodes one for one, as many at once as the budget and `limits.nodes` allow.

    It runs no simulation, so nothing checks that the pods fit the replacement. No feature gate turns it off.
    """

    name = "static-drift"
    simulates = False
    of_static_pools = True

    def _compute(self, given: MethodInput, result: MethodResult) -> None:
        cluster, commands = self.index.cluster, []
        for name, budget in given.budgets.items():
            pool, nodes = cluster.pools[name], given.nodes & self.index.in_pool[name]
            count = StaticPoolCount.of(cluster, pool)
            if reason := _why_it_waits(count):
                result.why_not_replaced.update(dict.fromkeys(cluster.nodes.of(nodes), reason))
            elif nodes:
                claim = static_claim(self.index.karpenter, pool)
                chosen = islice(self.in_order(nodes), min(budget, count.headroom))
                commands += [Command(self.reason, [self.index.candidates[node]], [claim]) for node in chosen]
        if commands:
            result.command, *result.further_commands = commands


def _why_it_waits(count: StaticPoolCount) -> str:
    if count.live > count.pool.replicas:
        return f"NodePool {count.pool.name} has more nodes than its replicas"
    return "" if count.headroom else f"the limits.nodes of NodePool {count.pool.name} leaves no room for a replacement"
