"""The settings that a search may change, picked from the input.

None lets a NodePool use another capacity type or architecture, or ranks it above a pool that differs in those.
Scheduled budgets and limits are left alone, as they state a policy that no simulation can weigh.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from sim.analysis.plan import cluster_as_given
from sim.experiments.node_sizes import cpu_label, cpus_of, types_of_any_size
from sim.model.catalog import InstanceType
from sim.model.labels import ARCH, CAPACITY_TYPE
from sim.model.plain import Json
from sim.model.pools import Budget, NodePool
from sim.model.resources import CPU, MEMORY
from sim.model.scenario import Scenario
from sim.model.timeline import Apply
from sim.model.units import HOUR, MINUTE, SECOND
from sim.model.values import Resources
from sim.model.workloads import Workload

_SHARE_THAT_MATTERS = 0.05
"""Of the bill."""
_DELAYS_MS = {"30s": 30 * SECOND, "2m": 2 * MINUTE, "5m": 5 * MINUTE, "15m": 15 * MINUTE, "1h": HOUR}
_POLICIES = ("WhenEmpty", "WhenEmptyOrUnderutilized")
_BUDGETS = ("5%", "10%", "20%")
_LEAST_CPUS = (2, 4, 8, 16)
_GREATEST_CPUS = (8, 16, 32, 64)
_ROOM_FOR_DAEMONS = 1.25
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
    needs = _requests_of(scenario)
    knobs = []
    for pool in pools:
        share, manifest = cost_by_pool.get(pool.name, 0) / (bill or 1), manifests[pool.key]
        by_setting = {"weight": _weights(pool, pools)}
        if share >= _SHARE_THAT_MATTERS:
            by_setting |= _disruption(pool, manifest)
            by_setting["node size"] = dict(_sizes(pool, manifest, types_of_any_size(provider, pool), needs))
        importance = max(share, _SHARE_THAT_MATTERS)
        knobs += [Knob(setting, choices, pool.name, importance) for setting, choices in by_setting.items() if choices]
    return knobs


def _requests_of(scenario: Scenario) -> set[Resources]:
    """Of every pod that may run at any time, except those of DaemonSets."""
    applied = [scenario.initial, *(action for action in scenario.timeline if isinstance(action, Apply))]
    templates = [one.template for action in applied for one in action.objects if isinstance(one, Workload)]
    return {shape.requests for shape in (*scenario.shapes, *templates) if not shape.is_daemon}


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
    index = next((index for index, budget in enumerate(pool.budgets) if _always_limits_consolidation(budget)), None)
    if index is None:
        return {}
    path = f"{pool.key}:spec.disruption.budgets[{index}].nodes"
    return {nodes: {path: nodes} for nodes in _BUDGETS if nodes != pool.budgets[index].nodes}


def _always_limits_consolidation(budget: Budget) -> bool:
    return not budget.schedule and set(budget.reasons) != {"Drifted"}


def _weights(pool: NodePool, pools: Sequence[NodePool]) -> Choices:
    """A weight that ranks the pool above those like it, unless it would pass a pool of another kind on the way."""
    rivals = [other.weight for other in pools if other is not pool and _kind(other) == _kind(pool)]
    if not rivals or not pool.weight <= max(rivals) < _HEAVIEST:
        return {}
    weight = max(rivals) + 1
    if any(pool.weight <= other.weight <= weight for other in pools if _kind(other) != _kind(pool)):
        return {}
    return {str(weight): {f"{pool.key}:spec.weight": str(weight)}}


def _kind(pool: NodePool) -> tuple[object, ...]:
    return pool.node_requirements[CAPACITY_TYPE], pool.node_requirements[ARCH], pool.taints


def _sizes(
    pool: NodePool, manifest: Json, possible: Sequence[InstanceType], needs: set[Resources]
) -> Iterator[tuple[str, dict[str, str]]]:
    """Each choice moves the least or the greatest number of CPUs, and keeps the other."""
    key = cpu_label(pool)
    allowed = [one for one in possible if pool.node_requirements[key].has(str(cpus_of(one)))]
    if not allowed or any(one.min_values for one in pool.requirements):
        return
    least, greatest = min(map(cpus_of, allowed)), max(map(cpus_of, allowed))
    ranges = {f"at least {cpus} CPUs": (cpus, greatest) for cpus in _LEAST_CPUS}
    ranges |= {f"at most {cpus} CPUs": (least, cpus) for cpus in _GREATEST_CPUS}
    held = [need for need in needs if _fits(need, allowed)]
    for name, (low, high) in ranges.items():
        types = [one for one in possible if low <= cpus_of(one) <= high]
        # A pod that no longer fits would move to another pool, which may be spot.
        keeps_pods = all(_fits(need, types, _ROOM_FOR_DAEMONS if high < greatest else 1) for need in held)
        if types and types != allowed and (low, high) != (least, greatest) and keeps_pods:
            bounds = {"Gt": low - 1} if low > min(map(cpus_of, possible)) else {}
            bounds |= {"Lt": high + 1} if high < max(map(cpus_of, possible)) else {}
            yield name, {f"{pool.key}:spec.template.spec.requirements": _with_bounds(manifest, key, bounds)}


def _fits(need: Resources, types: Sequence[InstanceType], room: float = 1) -> bool:
    wanted = {name: amount * room if name in (CPU, MEMORY) else amount for name, amount in need.items()}
    return any(all(one.allocatable.get(name, 0) >= amount for name, amount in wanted.items()) for one in types)


def _with_bounds(manifest: Json, key: str, bounds: Mapping[str, int]) -> str:
    """The pool's requirements as JSON, with these bounds in place of whatever it asks of that label."""
    node = ((manifest.get("spec") or {}).get("template") or {}).get("spec") or {}
    kept = [one for one in node.get("requirements") or () if one["key"] != key]
    return json.dumps([*kept, *({"key": key, "operator": sign, "values": [str(n)]} for sign, n in bounds.items())])
