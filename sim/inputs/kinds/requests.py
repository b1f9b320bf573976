"""What a pod requests in all, from its containers, its own resources and its overhead."""

from collections.abc import Iterable
from dataclasses import dataclass

from sim.inputs.fields import Field
from sim.model.resources import CPU, MEMORY, PODS, Amounts, total_of
from sim.model.units import MIB
from sim.model.values import Resources

SCORED_IF_MISSING = {CPU: 100, MEMORY: 200 * MIB}
"""What kube-scheduler's scores count for a container that does not request these."""


@dataclass(frozen=True)
class Requests:
    """What a pod asks for, as kube-scheduler and Karpenter count it."""

    total: Resources
    scored: tuple[int, int]
    scored_incoming: tuple[int, int] | None
    pod_level: Resources


def is_sidecar(init_container: Field) -> bool:
    return bool(init_container["restartPolicy"].value == "Always")


def is_extended(resource: str) -> bool:
    return "/" in resource and "kubernetes.io/" not in resource


def container_requests(container: Field) -> dict[str, int]:
    """A limit stands in for a missing request."""
    return container["resources"]["limits"].resources() | container["resources"]["requests"].resources()


def read_requests(spec: Field, overhead: Amounts) -> Requests:
    main = [container_requests(container) for container in spec["containers"]]
    init = [(container_requests(container), is_sidecar(container)) for container in spec["initContainers"]]
    of_containers = _peak(main, init, {})
    if 0 < of_containers.get(MEMORY, 0) < MIB:
        spec["containers"].warn("the pod asks for under 1Mi of memory: 512 is bytes, 512m is half a byte, 512Mi is MiB")
    own = _pod_level(spec["resources"], of_containers)
    total = total_of([of_containers | own, overhead])
    # With pod-level requests, the scheduler makes up a container's request only if the whole pod has none.
    made_up = {name: amount for name, amount in SCORED_IF_MISSING.items() if not (own and name in total)}
    scored = _cpu_and_memory([_peak(main, init, made_up) | own, overhead])
    incoming = _cpu_and_memory([_peak(main, init, SCORED_IF_MISSING), overhead]) if own else scored
    requested = Resources({name: amount for name, amount in total.items() if amount} | {PODS: 1})
    added = {name: more for name, amount in own.items() if (more := amount - of_containers.get(name, 0)) > 0}
    return Requests(requested, scored, None if incoming == scored else incoming, Resources(added))


def read_limits(spec: Field) -> Resources:
    """The pod's limits, added up as its requests are."""
    main = [dict(container["resources"]["limits"].resources()) for container in spec["containers"]]
    init = [(dict(one["resources"]["limits"].resources()), is_sidecar(one)) for one in spec["initContainers"]]
    return Resources(_peak(main, init, {}) | spec["resources"]["limits"].resources())


def _peak(main: list[dict[str, int]], init: list[tuple[dict[str, int], bool]], missing: dict[str, int]) -> Resources:
    """The most that is in use at once: while an init container runs, or after they all have."""
    sidecars: list[Amounts] = []
    stages = []
    for requests, stays in init:
        stages.append(total_of([*sidecars, missing | requests]))
        if stays:
            sidecars.append(missing | requests)
    stages.append(total_of([*sidecars, *(missing | requests for requests in main)]))
    return Resources({name: max(stage.get(name, 0) for stage in stages) for stage in stages for name in stage})


def _pod_level(resources: Field, of_containers: Amounts) -> dict[str, int]:
    limits = {name: amount for name, amount in resources["limits"].resources().items() if name not in of_containers}
    own = limits | resources["requests"].resources()
    return {name: amount for name, amount in own.items() if name in (CPU, MEMORY) or name.startswith("hugepages-")}


def _cpu_and_memory(parts: Iterable[Amounts]) -> tuple[int, int]:
    total = total_of(parts)
    return total.get(CPU, 0), total.get(MEMORY, 0)
