"""Finds the autoscaler of each workload."""

from collections import defaultdict

from msgspec.structs import replace

from sim.inputs.documents import Document, scale_target
from sim.inputs.inventory import Inventory
from sim.inputs.kinds.autoscalers import read_hpa
from sim.inputs.kinds.keda import read_keda
from sim.inputs.kinds.requests import container_requests, is_sidecar
from sim.inputs.kinds.shapes import Shapes
from sim.inputs.kinds.workloads import read_replicas
from sim.model.autoscalers import Autoscaler, Container
from sim.model.resources import CPU, MEMORY, Amounts, total_of
from sim.model.values import Resources
from sim.model.workload_kinds import traits_of

AUTOSCALERS = ("HorizontalPodAutoscaler", "ScaledObject")


class AutoscalerLookup:
    """The autoscalers of the inventory as it stands, by the workload that each scales."""

    def __init__(self, inventory: Inventory, shapes: Shapes, start_ms: int) -> None:
        self._inventory = inventory
        self._shapes = shapes
        self._start_ms = start_ms
        self.by_target: dict[str, list[Document]] = defaultdict(list)
        self._targets: dict[str, str] = {}
        """The workload that each autoscaler was last seen to scale."""

    def refresh(self) -> list[Document]:
        """Returns the workloads that an autoscaler has left."""
        self.by_target.clear()
        earlier, self._targets = self._targets, {}
        for document in self._inventory.of(*AUTOSCALERS):
            if not self._is_made_by_keda(document) and (target := self.target_of(document)):
                self.by_target[target.key].append(document)
                self._targets[document.key] = target.key
        left = (target for key, target in earlier.items() if self._targets.get(key) != target)
        return list(filter(None, map(self._inventory.current.get, left)))

    def target_of(self, autoscaler: Document) -> Document | None:
        """In a dump that lacks the Rollouts, the one ReplicaSet of a Rollout that has pods stands for it."""
        key = scale_target(autoscaler)
        if target := self._inventory.current.get(key):
            return target if traits_of(target.kind).has_replicas else None
        sets = self._inventory.of("ReplicaSet") if key.startswith("rollout/") else []
        own = [one for one in sets if one.owner_key == key and one["spec"]["replicas"].value]
        return own[0] if len(own) == 1 else None

    def _is_made_by_keda(self, document: Document) -> bool:
        if document.kind != "HorizontalPodAutoscaler":
            return False
        name = document["metadata"]["labels"]["scaledobject.keda.sh/name"].text()
        named = name or document["metadata"]["name"].text().partition("keda-hpa-")[2]
        owners = (document.owner_key, f"scaledobject/{document.namespace}/{named}")
        return any(key.startswith("scaledobject/") and key in self._inventory.original for key in owners)

    def autoscaler_of(self, workload: Document) -> Autoscaler | None:
        documents = [workload] if workload.kind == "ScaledJob" else self.by_target.get(workload.key)
        if not documents:
            return None
        *others, document = documents
        autoscaler = self._read(document)
        if others:
            document.warn(f"scales the same workload as {others[0].key}, so Kubernetes lets neither follow its metrics")
            autoscaler = replace(autoscaler, metrics=())
        original = self._inventory.original[document.key]
        outgrown = 0 if document is original else _outgrown(self._read(original), autoscaler, workload)
        autoscaler = replace(autoscaler, as_dumped=document.stored and document is original, outgrown=outgrown)
        return self._with_containers(autoscaler, workload)

    def _read(self, document: Document) -> Autoscaler:
        is_hpa = document.kind == "HorizontalPodAutoscaler"
        return read_hpa(document) if is_hpa else read_keda(document, self._start_ms)

    def _with_containers(self, autoscaler: Autoscaler, workload: Document) -> Autoscaler:
        if not any(metric.source == "Resource" for metric in autoscaler.metrics):
            return autoscaler
        template = self._shapes.with_defaults(workload.pod_template(), workload.namespace)
        spec = template["spec"]
        running = [*spec["containers"], *filter(is_sidecar, spec["initContainers"])]
        containers = tuple(
            Container(
                one["name"].text(),
                _cpu_and_memory(container_requests(one)),
                _cpu_and_memory(one["resources"]["limits"].resources()),
            )
            for one in running
        )
        whole = self._shapes.admitted(template, workload.namespace, "", None).requests
        counted = total_of(one.requests for one in containers) | spec["resources"]["requests"].resources()
        uncounted = _cpu_and_memory({name: amount - counted.get(name, 0) for name, amount in whole.items()})
        return replace(autoscaler, containers=containers, uncounted=uncounted)


def _outgrown(before: Autoscaler, after: Autoscaler, workload: Document) -> int:
    """A count above the old minimum was the autoscaler's own choice, and so tells what the load needs."""
    replicas = min(read_replicas(workload["spec"]["replicas"]), before.max_replicas)
    return replicas if replicas > max(before.min_replicas, after.max_replicas) else 0


def _cpu_and_memory(amounts: Amounts) -> Resources:
    return Resources({name: amounts[name] for name in (CPU, MEMORY) if amounts.get(name, 0) > 0})
