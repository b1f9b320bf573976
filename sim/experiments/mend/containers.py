"""Changes inside a workload's containers and volume claims. They name single fields, and so copy no secret."""

from collections.abc import Iterator
from typing import Any

from sim.analysis.findings.finding import template_path
from sim.analysis.phrases import called, listed
from sim.experiments.mend.case import Case
from sim.experiments.mend.edits import Proposal, dig
from sim.model.plain import Json
from sim.model.resources import CPU
from sim.model.units import MIB, format_amount, parse_amount

_HIGHEST_PORT = 65535


def _containers(case: Case, key: str) -> list[tuple[str, Json]]:
    containers = case.of_pods(key, "spec.containers") or ()
    return [(f"{template_path(key)}spec.containers[{index}]", one) for index, one in enumerate(containers)]


def _ports(case: Case, key: str) -> Iterator[tuple[str, Any]]:
    """The path and the number of each port that a workload's pods take on their node."""
    names = ("hostPort", "containerPort") if case.of_pods(key, "spec.hostNetwork") else ("hostPort",)
    for path, container in _containers(case, key):
        for index, port in enumerate(container.get("ports") or ()):
            yield from ((f"{path}.ports[{index}].{name}", port[name]) for name in names if port.get(name))


def move_host_port(case: Case) -> Iterator[Proposal]:
    port = case.fact("hostPort")
    paths = [path for path, number in _ports(case, case.key) if number == port]
    if paths:
        taken = {number for key in case.manifests for _, number in _ports(case, key)}
        free = next(n for n in (*range(port + 1, _HIGHEST_PORT), *range(port - 1, 0, -1)) if n not in taken)
        description = f"Move {case.name} from host port {port} to {free}"
        yield Proposal(description, fields={case.key: dict.fromkeys(paths, free)})


def lower_requests(case: Case) -> Iterator[Proposal]:
    """The container that asks for the most of each resource gives up what the largest node lacks."""
    key, fields, sizes = case.subject, {}, []
    for resource, most in (case.fact("largestRequests") or {}).items():
        asked = {path: _request(container, resource) for path, container in _containers(case, key)}
        largest = max(asked, key=asked.__getitem__, default="")
        left = most - sum(amount for path, amount in asked.items() if path != largest)
        left -= left % (10 if resource == CPU else MIB)
        if not largest or left <= 0:
            return
        fields[f"{largest}.resources.requests.{resource}"] = format_amount(resource, left)
        sizes.append(f"{resource}={format_amount(resource, left)}")
    if fields:
        yield Proposal(f"Lower the requests of {called(key)} to {listed(sizes)}", fields={key: fields})


def _request(container: Json, resource: str) -> int:
    written = dig(container, f"resources.requests.{resource}") or dig(container, f"resources.limits.{resource}")
    return parse_amount(resource, str(written or 0))


def use_regional_storage(case: Case) -> Iterator[Proposal]:
    claims = case.get(case.key, "spec.volumeClaimTemplates") or ()
    storage: Json = {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": "efs-regional"}}
    storage["provisioner"] = "efs.csi.aws.com"
    paths = (f"spec.volumeClaimTemplates[{index}].spec.storageClassName" for index in range(len(claims)))
    if claims:
        description = f"Keep the volumes of {case.name} on EFS, which spans zones"
        yield Proposal(description, objects=(storage,), fields={case.key: dict.fromkeys(paths, "efs-regional")})
