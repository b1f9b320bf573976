"""Turns documents into the model's objects, each by the reader for its kind."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from msgspec.structs import replace

from sim.inputs.autoscaler_lookup import AUTOSCALERS, AutoscalerLookup
from sim.inputs.class_lookup import NodeClassLookup, class_of
from sim.inputs.documents import WORKLOADS, Document, referenced_workload
from sim.inputs.inventory import Inventory
from sim.inputs.kinds import volumes
from sim.inputs.kinds.admission import read_quota
from sim.inputs.kinds.buffers import read_buffer, source_of
from sim.inputs.kinds.node_classes import read_kubelet, read_node_class
from sim.inputs.kinds.nodes import OriginalSpecs, read_claim, read_node
from sim.inputs.kinds.overlays import read_overlay
from sim.inputs.kinds.owners import OwnerResolver
from sim.inputs.kinds.pods import read_pod
from sim.inputs.kinds.pools import class_name, read_pool
from sim.inputs.kinds.shapes import Shapes
from sim.inputs.kinds.spelling import check_spelling
from sim.inputs.kinds.workloads import read_namespace, read_pdb, read_service, read_workload
from sim.inputs.release_schema import ReleaseSchema
from sim.model.labels import NODE_POOL
from sim.model.pools import NodeClass
from sim.model.timeline import AnyObject, Apply
from sim.model.values import fingerprint

_PLAIN: dict[str, Callable[[Document], AnyObject]] = {
    "PodDisruptionBudget": read_pdb,
    "ResourceQuota": read_quota,
    "NodeOverlay": read_overlay,
    "Service": read_service,
    "Namespace": read_namespace,
    "PersistentVolume": volumes.read_volume,
    "PersistentVolumeClaim": volumes.read_volume_claim,
    "StorageClass": volumes.read_storage_class,
}


class ObjectReader:
    """Reads documents against the inventory as it stands, at time 0 or at a later step of the timeline."""

    def __init__(self, inventory: Inventory, shapes: Shapes, start_ms: int, schema: ReleaseSchema) -> None:
        self.schema = schema
        self._inventory = inventory
        self._shapes = shapes
        self._start_ms = start_ms
        self._owners = OwnerResolver(inventory, shapes)
        self._original_specs: dict[str, OriginalSpecs] = {}
        self._autoscalers = AutoscalerLookup(inventory, shapes, start_ms)
        self._has_read = False
        self._classes = NodeClassLookup(inventory)
        self._class_states: dict[str, tuple[bool, bool]] = {}
        """For each NodePool, whether its class was missing, and whether it had failed, when the pool was last read."""

    def read(self, documents: list[Document], at_ms: int) -> Apply:
        for document in documents:
            check_spelling(document)
        documents = list(map(self.schema.admit, documents))
        # Pods come first, because a workload's template borrows from its live pods.
        pods = [read_pod(d, self._owners, self._shapes, self._start_ms, at_ms) for d in documents if d.kind == "Pod"]
        self._owners.match_templates()
        pods = [self._owners.with_revision(pod) for pod in pods]
        documents = [*self._workloads_affected_by(documents), *documents] if self._has_read else documents
        self._autoscalers.refresh()
        self._has_read = True
        objects = {o.key: o for document in documents if document.kind != "Pod" for o in self._objects(document)}
        for buffer in self._buffers_affected_by(documents):  # last, as each is sized from its workload
            objects[buffer.key] = read_buffer(buffer, self._inventory.current, self._shapes)
        nodes = [(d, self._inventory.current.get(f"csinode/{d.name}")) for d in documents if d.kind == "Node"]
        return Apply(
            at_ms,
            tuple(self.schema.admitted(objects.values())),
            tuple(read_claim(d, self._specs_at_launch(d), self._start_ms) for d in documents if d.kind == "NodeClaim"),
            tuple(read_node(node, csi_node, self._start_ms) for node, csi_node in nodes),
            tuple(pods),
        )

    def pools_with_changed_readiness(self) -> list[Document]:
        """The NodePools whose node class has been created, deleted, broken or repaired since they were read."""
        pools = self._inventory.of("NodePool")
        return [pool for pool in pools if self._class_states.get(pool.key) != self._class_state(pool)]

    def _class_state(self, pool: Document) -> tuple[bool, bool]:
        return self._classes.is_missing_for(pool), self._classes.has_failed_for(pool)

    def buffers_of(self, source: Document) -> list[Document]:
        return [buffer for buffer in self._inventory.of("CapacityBuffer") if source_of(buffer) == source.key]

    def _buffers_affected_by(self, documents: list[Document]) -> list[Document]:
        buffers = self._inventory.of("CapacityBuffer")
        keys = {document.key for document in documents} if buffers else set()
        return [buffer for buffer in buffers if buffer.key in keys or source_of(buffer) in keys]

    def key_of(self, document: Document) -> str:
        return NodeClass(document.name).key if document.kind == "NodeClass" else document.key

    def is_part_of_another(self, document: Document) -> bool:
        """Whether it is a ReplicaSet of a Deployment or a Rollout."""
        return document.kind == "ReplicaSet" and self._owners.parent_of(document) is not None

    def workloads_shaped_by(self, document: Document) -> list[Document]:
        """The workloads that have to be read again when this object is applied or deleted."""
        if document.kind in AUTOSCALERS:
            return list(filter(None, [self._autoscalers.target_of(document)]))
        if document.kind in ("LimitRange", "ResourceQuota"):
            self._owners.forget_templates()
            return [one for one in self._inventory.of(*WORKLOADS) if one.namespace == document.namespace]
        return [rollout for rollout in self._inventory.of("Rollout") if referenced_workload(rollout) == document.key]

    def _workloads_affected_by(self, documents: list[Document]) -> list[Document]:
        shaped = [workload for document in documents for workload in self.workloads_shaped_by(document)]
        return [*self._autoscalers.refresh(), *shaped]

    def _objects(self, document: Document) -> Iterable[AnyObject]:
        if document.kind in _PLAIN:
            yield _PLAIN[document.kind](document)
        elif document.kind in WORKLOADS and not self.is_part_of_another(document):
            whole = self._inventory.completed(document, self._inventory.current)
            yield read_workload(whole, self._owners, self._autoscalers.autoscaler_of(whole), self._start_ms)
        elif document.kind in AUTOSCALERS and self._autoscalers.target_of(document) is None:
            document["spec"]["scaleTargetRef"].warn("names no workload of the input")
        elif document.kind == "NodePool":
            yield from self._pool(document)
        elif document.kind == "NodeClass" and f"ec2nodeclass/{document.name}" in self._inventory.current:
            document.warn("has the name of an EC2NodeClass, which is used in its place")
        elif document.kind in ("EC2NodeClass", "NodeClass"):
            yield _node_class(document, self._inventory)
            pools = [pool for pool in self._inventory.of("NodePool") if class_name(pool) == document.name]
            yield from _own_classes(pools, self._inventory.current, self._inventory)

    def _pool(self, document: Document) -> Iterator[AnyObject]:
        is_missing, has_failed = self._class_states[document.key] = self._class_state(document)
        if is_missing:
            yield replace(read_pool(document), node_class=class_name(document), class_missing=True)
        else:
            yield replace(read_pool(document), ready=False) if has_failed else read_pool(document)
            yield from _own_classes([document], self._inventory.current, self._inventory)

    def _specs_at_launch(self, claim: Document) -> OriginalSpecs:
        name = claim["metadata"]["labels"][NODE_POOL].text()
        if name not in self._original_specs:
            self._original_specs[name] = _original_specs_of(name, self._inventory)
        return self._original_specs[name]


def _own_classes(pools: list[Document], documents: Mapping[str, Document], inventory: Inventory) -> Iterator[NodeClass]:
    """v1beta1 has kubelet settings in the pool and v1 in the class, so such a pool gets a copy of its class."""
    for pool in pools:
        if kubelet := pool["spec"]["template"]["spec"]["kubelet"]:
            base = _shared_class(pool, documents, inventory)
            spec_hash = fingerprint([base.spec_hash, kubelet.value])
            yield replace(base, name=read_pool(pool).node_class, kubelet=read_kubelet(kubelet), spec_hash=spec_hash)


def _original_specs_of(pool_name: str, inventory: Inventory) -> OriginalSpecs:
    original = inventory.original
    pool = original.get(f"nodepool/{pool_name}")
    if pool is None:
        return OriginalSpecs(None, None, "", NodeClass(""))
    node_class = next(_own_classes([pool], original, inventory), None) or _shared_class(pool, original, inventory)
    return OriginalSpecs(pool, class_of(pool, original), read_pool(pool).template_hash, node_class)


def _shared_class(pool: Document, documents: Mapping[str, Document], inventory: Inventory) -> NodeClass:
    document = class_of(pool, documents)
    return _node_class(document, inventory) if document else NodeClass("")


def _node_class(document: Document, inventory: Inventory) -> NodeClass:
    is_original = document is inventory.original[document.key]
    return read_node_class(
        document, document if is_original else inventory.resolved[document.key], inventory.ec2_responses
    )
