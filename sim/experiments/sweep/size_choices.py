"""The bounds on a NodePool's number of CPUs that a search may try."""

import json
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from sim.analysis.cluster_view import ClusterView
from sim.analysis.constraints.reach import PoolNeeds, PoolReach
from sim.cloud.provider import Provider
from sim.experiments.node_sizes import cpu_label, cpus_of, types_of_any_size
from sim.model.catalog import InstanceType
from sim.model.labels import ARCH, CAPACITY_TYPE
from sim.model.plain import Json
from sim.model.pools import NodePool
from sim.model.resources import CPU, MEMORY
from sim.model.scenario import Scenario
from sim.model.selectors import Expression, Operator
from sim.model.timeline import Apply
from sim.model.values import Resources
from sim.model.workloads import Workload

_LEAST_CPUS = (2, 4, 8, 16)
_GREATEST_CPUS = (8, 16, 32, 64)
_ROOM_FOR_DAEMONS = 1.25

_Bounds = Mapping[Operator, int]


def kind_of(pool: NodePool) -> tuple[object, ...]:
    """Pods are no worse off in another pool of the same kind."""
    return pool.node_requirements[CAPACITY_TYPE], pool.node_requirements[ARCH], pool.taints


class NodeSizeChoices:
    """No choice takes a pod out of its pool, or lets the pool take one from a pool of another kind."""

    def __init__(self, provider: Provider) -> None:
        self._provider = provider
        self._reach = PoolReach(ClusterView(provider))
        self._needs = _needs_of(provider.scenario)

    def of(self, pool: NodePool, manifest: Json) -> Iterator[tuple[str, dict[str, str]]]:
        """Each choice moves the least or the greatest number of CPUs, and keeps the other."""
        key, possible = cpu_label(pool), types_of_any_size(self._provider, pool)
        allowed = [one for one in possible if pool.node_requirements[key].has(str(cpus_of(one)))]
        if not allowed or any(one.min_values for one in pool.requirements):
            return
        least, greatest = min(map(cpus_of, allowed)), max(map(cpus_of, allowed))
        ranges = {f"at least {cpus} CPUs": (cpus, greatest) for cpus in _LEAST_CPUS}
        ranges |= {f"at most {cpus} CPUs": (least, cpus) for cpus in _GREATEST_CPUS}
        held = {need.requests for need in self._needs if _fits(need.requests, allowed)}
        for name, (low, high) in ranges.items():
            types = [one for one in possible if low <= cpus_of(one) <= high]
            is_new = types and types != allowed and (low, high) != (least, greatest)
            has_room = all(_fits(need, types, _ROOM_FOR_DAEMONS if high < greatest else 1) for need in held)
            bounds = _bounds(low, high, possible)
            if is_new and has_room and not self._moves_pods(pool, bounds):
                yield name, {f"{pool.key}:spec.template.spec.requirements": _with_bounds(manifest, key, bounds)}

    def _moves_pods(self, pool: NodePool, bounds: _Bounds) -> bool:
        key = cpu_label(pool)
        kept = [one for one in pool.requirements if one.key != key]
        added = [Expression(key, sign, (str(cpus),)) for sign, cpus in bounds.items()]
        resized = replace(pool, requirements=(*kept, *added))
        for need in self._needs:
            before, is_open = self._reach.open_pools(need), not self._reach.mismatch(need, resized)
            if pool in before and not is_open:
                return True
            if pool not in before and is_open and any(kind_of(other) != kind_of(pool) for other in before):
                return True
        return False


def _needs_of(scenario: Scenario) -> set[PoolNeeds]:
    """Of every pod that may run at any time, except those of DaemonSets."""
    applied = [scenario.initial, *(action for action in scenario.timeline if isinstance(action, Apply))]
    templates = [one.template for action in applied for one in action.objects if isinstance(one, Workload)]
    return {PoolNeeds.of(shape) for shape in (*scenario.shapes, *templates) if not shape.is_daemon}


def _bounds(low: int, high: int, possible: Sequence[InstanceType]) -> _Bounds:
    """Only those that rule out some type."""
    bounds: dict[Operator, int] = {"Gt": low - 1} if low > min(map(cpus_of, possible)) else {}
    return bounds | {"Lt": high + 1} if high < max(map(cpus_of, possible)) else bounds


def _fits(need: Resources, types: Sequence[InstanceType], room: float = 1) -> bool:
    wanted = {name: amount * room if name in (CPU, MEMORY) else amount for name, amount in need.items()}
    return any(all(one.allocatable.get(name, 0) >= amount for name, amount in wanted.items()) for one in types)


def _with_bounds(manifest: Json, key: str, bounds: _Bounds) -> str:
    """The pool's requirements as JSON, with these bounds in place of whatever it asks of that label."""
    node = ((manifest.get("spec") or {}).get("template") or {}).get("spec") or {}
    kept = [one for one in node.get("requirements") or () if one["key"] != key]
    return json.dumps([*kept, *({"key": key, "operator": sign, "values": [str(n)]} for sign, n in bounds.items())])
