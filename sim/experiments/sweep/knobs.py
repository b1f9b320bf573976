"""The settings that a search may change, picked from the input.

None lets a NodePool use another capacity type or architecture, or ranks it above a pool that differs in those.
Limits, scheduled budgets and budgets of zero are left alone, as they state a policy that no simulation can weigh.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sim.analysis.plan import cluster_as_given
from sim.experiments.sweep.size_choices import NodeSizeChoices, kind_of
from sim.model.plain import Json
from sim.model.pools import Budget, NodePool
from sim.model.scenario import Scenario
from sim.model.units import HOUR, MINUTE, SECOND

_SHARE_THAT_MATTERS = 0.05
"""Of the bill."""
_DELAYS_MS = {"30s": 30 * SECOND, "2m": 2 * MINUTE, "5m": 5 * MINUTE, "15m": 15 * MINUTE, "1h": HOUR}
_POLICIES = ("WhenEmpty", "WhenEmptyOrUnderutilized")
_BUDGETS = ("5%", "10%", "20%")
_HEAVIEST = 100

FIRST_CHOICES: tuple[dict[str, str], ...] = (
    {"consolidateAfter": "2m", "consolidationPolicy": "WhenEmptyOrUnderutilized"},
    {"consolidateAfter": "2m"},
    {"consolidateAfter": "15m"},
    {"node size": "at least 8 CPUs"},
    {"node size": "at least 2 CPUs"},
    {"node size": "at most 32 CPUs"},
    {"budget": "20%"},
    {"consolidationPolicy": "WhenEmpty"},
)
"""What a person would try first, each in all pools at once. A search starts with these."""

Choices = dict[str, dict[str, str]]
"""The values for `--set` that make each choice, by the choice's name."""


@dataclass(frozen=True, eq=False)
class Knob:
    """One setting, and the choices for it other than leaving it as it is."""

    setting: str
    choices: Choices = field(repr=False)
    pool: str = ""
    importance: float = 1
    """How often it is tried, relative to the others."""

    @property
    def name(self) -> str:
        return f"NodePool {self.pool} {self.setting}" if self.pool else self.setting


def knobs_of(scenario: Scenario, manifests: Mapping[str, Json], cost_by_pool: Mapping[str, float]) -> list[Knob]:
    """A pool that costs little gets only a weight, which could bring it more pods."""
    provider, bill = cluster_as_given(scenario), sum(cost_by_pool.values())
    pools = [pool for pool in provider.cluster.pools.values() if pool.usable]
    sizes, knobs = NodeSizeChoices(provider), []
    for pool in pools:
        share, manifest = cost_by_pool.get(pool.name, 0) / (bill or 1), manifests[pool.key]
        by_setting = {"weight": _weights(pool, pools)}
        if share >= _SHARE_THAT_MATTERS:
            by_setting |= _disruption(pool, manifest)
            by_setting["node size"] = dict(sizes.of(pool, manifest))
        importance = max(share, _SHARE_THAT_MATTERS)
        knobs += [Knob(setting, choices, pool.name, importance) for setting, choices in by_setting.items() if choices]
    return knobs


def _disruption(pool: NodePool, manifest: Json) -> dict[str, Choices]:
    path = f"{pool.key}:spec.disruption"
    delays = [text for text, delay_ms in _DELAYS_MS.items() if delay_ms != pool.consolidate_after_ms]
    policies = [policy for policy in _POLICIES if policy != pool.policy]
    if str(manifest.get("apiVersion")).endswith("v1beta1"):  # which takes a delay only with WhenEmpty
        delays, policies = delays if pool.policy == "WhenEmpty" else [], []
    return {
        "consolidateAfter": {delay: {f"{path}.consolidateAfter": delay} for delay in delays},
        "consolidationPolicy": {policy: {f"{path}.consolidationPolicy": policy} for policy in policies},
        "budget": _budgets(pool),
    }


def _budgets(pool: NodePool) -> Choices:
    index = next((index for index, budget in enumerate(pool.budgets) if _paces_consolidation(budget)), None)
    if index is None:
        return {}
    path = f"{pool.key}:spec.disruption.budgets[{index}].nodes"
    return {nodes: {path: nodes} for nodes in _BUDGETS if nodes != pool.budgets[index].nodes}


def _paces_consolidation(budget: Budget) -> bool:
    return not budget.schedule and set(budget.reasons) != {"Drifted"} and budget.nodes not in (0, "0%")


def _weights(pool: NodePool, pools: Sequence[NodePool]) -> Choices:
    """A weight that ranks the pool above those like it, unless it would pass a pool of another kind on the way."""
    rivals = [other.weight for other in pools if other is not pool and kind_of(other) == kind_of(pool)]
    if not rivals or not pool.weight <= max(rivals) < _HEAVIEST:
        return {}
    weight = max(rivals) + 1
    if any(pool.weight <= other.weight <= weight for other in pools if kind_of(other) != kind_of(pool)):
        return {}
    return {str(weight): {f"{pool.key}:spec.weight": str(weight)}}
