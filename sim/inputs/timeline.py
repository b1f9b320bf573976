"""A Scenario's timeline. Entries are resolved in order of time, each against the objects as they then stand."""

import re
from collections.abc import Callable, Collection, Iterable

from msgspec.structs import replace

from sim.inputs.autoscaler_lookup import AUTOSCALERS
from sim.inputs.documents import WORKLOADS, Document
from sim.inputs.edits import patched
from sim.inputs.fields import Field
from sim.inputs.gathering import InputWalker
from sim.inputs.inventory import Inventory
from sim.inputs.kinds.pools import check_same_mode
from sim.inputs.kinds.workloads import read_replicas, replicas_field
from sim.inputs.limits import ACTIONS
from sim.inputs.loads import read_amounts
from sim.inputs.node_actions import NodeActionReader
from sim.inputs.objects import ObjectReader
from sim.inputs.releases import GivenSettings, read_version
from sim.inputs.settings import read_positive_duration
from sim.model import timeline
from sim.model.timeline import AnyAction
from sim.model.workload_kinds import kinds_where
from sim.model.workloads import Workload

SCHEDULE = ("at", "every", "until")
_PICK = ("node", "nodePool", "zone", "instanceType", "count", "share")
FIELDS = {
    "scale": ("target", "replicas"),
    "load": ("target", "cpu", "memory", "metrics", "over"),
    "restart": ("target",),
    "drift": ("nodePool",),
    "patch": ("target", "merge"),
    "delete": ("target",),
    "deletePod": ("target", "count"),
    "interrupt": (*_PICK, "kind"),
    "outage": ("zone", "instanceType", "capacityType", "for", "kill", "error"),
    "cordon": _PICK,
    "uncordon": _PICK,
    "drain": _PICK,
    "label": (*_PICK, "add", "remove"),
    "taint": (*_PICK, "add", "remove"),
    "upgrade": ("version",),
    "neverRegister": ("nodePool", "count"),
    "neverInitialize": ("nodePool", "count", "resource"),
    "unhealthy": (*_PICK, "condition", "status", "for"),
    "failStatusCheck": (*_PICK, "for"),
}
"""Of each action but `apply`, which holds paths and objects."""
_FIXED = ("Scenario", "InstanceCatalog")
_ONLY_READ = ("PriorityClass", "RuntimeClass", "CSINode")
"""Kinds that shape other objects as those are read, and are not objects of the simulation."""
_STATEFUL_POD = re.compile(r"pods?/(?:(?P<namespace>[^/]+)/)?(?P<set>[^/]+)-(?P<ordinal>[0-9]+)")


class TimelineReader:
    """Turns the entries of a timeline into actions, and applies their changes to the inventory as it goes."""

    def __init__(
        self, inventory: Inventory, objects: ObjectReader, walker: InputWalker, karpenter: GivenSettings
    ) -> None:
        self._karpenter = karpenter
        self._inventory = inventory
        self._objects = objects
        self._walker = walker
        self.nodes = NodeActionReader(inventory)
        self.loads: dict[tuple[str, Field], None] = {}
        """The target and the body of each `load` entry."""
        self._applied: dict[Field, list[Document]] = {}

    def _readers(self) -> dict[str, Callable[[int, Field], AnyAction]]:
        return {
            "scale": self._scale,
            "load": self._load,
            "restart": self._restart,
            "patch": self._patch,
            "apply": self._apply,
            "delete": self._delete,
            "deletePod": self._delete_pod,
            "upgrade": self._upgrade,
            **self.nodes.readers(),
        }

    def read(self, entries: Iterable[Field], duration_ms: int | None) -> tuple[AnyAction, ...]:
        readers = self._readers()
        due: list[tuple[int, str, Field]] = []
        for entry in entries:
            name = _action_name(entry, readers.keys())
            times, body = _times(entry, duration_ms), entry[name]
            if name in FIELDS:
                body.only(*FIELDS[name])
            if len(due) + len(times) > ACTIONS.most:
                raise entry.error(ACTIONS.exceeded)
            due += [(at_ms, name, body) for at_ms in times]
        due.sort(key=lambda action: action[0])
        actions = []
        for at_ms, name, body in due:
            actions.append(readers[name](at_ms, body))
            if name in ("apply", "patch", "delete") and (pools := self._objects.pools_with_changed_readiness()):
                actions.append(self._objects.read(pools, at_ms))
            if name == "upgrade" and (altered := self._altered_by_last_release()):
                actions.append(self._objects.read(altered, at_ms))
        return tuple(actions)

    # Karpenter

    def _upgrade(self, at_ms: int, body: Field) -> AnyAction:
        schema = self._objects.schema
        before = schema.settings
        schema.settings = self._karpenter.under(read_version(body["version"].required()))
        return before.upgrade_to(schema.settings, at_ms)

    def _altered_by_last_release(self) -> list[Document]:
        """The objects that the old CRDs cut or refused. They are applied again, as a GitOps controller would."""
        keys, self._objects.schema.altered = self._objects.schema.altered, {}
        return [self._inventory.current[key] for key in keys if key in self._inventory.current]

    # Objects

    def _scale(self, at_ms: int, body: Field) -> AnyAction:
        target = self._target(body, *kinds_where(lambda traits: traits.scalable), "NodePool", "CapacityBuffer")
        if target.kind not in WORKLOADS:
            return self._set_replicas(at_ms, target, body)
        return timeline.Scale(at_ms, target.key, read_replicas(body["replicas"].required()))

    def _set_replicas(self, at_ms: int, target: Document, body: Field) -> AnyAction:
        if target.kind == "NodePool" and not target["spec"]["replicas"].given:
            raise body["target"].error("has no spec.replicas, and only a static NodePool can be scaled")
        scaled = patched(target, body.holding({"spec": {"replicas": read_replicas(body["replicas"].required())}}))
        self._inventory.replace(scaled)
        return self._changes(at_ms, [scaled], set())

    def _load(self, at_ms: int, body: Field) -> AnyAction:
        """A pattern gives the same load to each workload that it matches."""
        kinds, loads = (*kinds_where(lambda traits: traits.has_replicas), "ScaledJob"), {}
        for target in self._targets(body):
            self._require_kind(body, target, kinds)
            self.loads[target.key, body] = None
            loads[target.key] = read_amounts(body)
        return timeline.Load.of(at_ms, loads, body["over"].duration_ms())

    def _restart(self, at_ms: int, body: Field) -> AnyAction:
        return timeline.Restart(at_ms, self._target(body, *kinds_where(lambda traits: traits.revision_label)).key)

    def _patch(self, at_ms: int, body: Field) -> AnyAction:
        merge = body["merge"].required()
        documents = [patched(target, merge) for target in self._targets(body)]
        for document in documents:
            if document.kind in ("Pod", "Node", "NodeClaim", *_FIXED):
                raise body["target"].error(f"a {document.kind} cannot be patched (nodes take label, taint and cordon)")
            check_same_mode(self._inventory.current[document.key], document, merge)
            self._inventory.replace(document)
        resized = {document.key for document in documents if merge["spec"][replicas_field(document)].given}
        return self._changes(at_ms, documents, resized)

    def _apply(self, at_ms: int, body: Field) -> AnyAction:
        if body not in self._applied:  # an entry that repeats is read once
            entries = body if isinstance(body.required().value, list) else [body]
            traces, inputs = len(self._walker.traces), len(self._walker.releases)
            self._applied[body] = [document for entry in entries for document in self._walker.named(entry)]
            if len(self._walker.traces) > traces:
                raise body.error("a trace cannot be applied: list it under traces")
            if any(self._walker.releases[inputs:]):
                raise body.error("Karpenter's settings cannot change during a run: compare two runs instead")
        documents = self._applied[body]
        for document in documents:
            if document.kind in _FIXED:
                raise body.error(f"a {document.kind} cannot be applied during a run")
            check_same_mode(self._inventory.current.get(document.key), document, body)
            self._inventory.add(document)
        resized = {d.key for d in documents if d.kind in WORKLOADS and d["spec"][replicas_field(d)].given}
        return self._changes(at_ms, documents, resized)

    def _changes(self, at_ms: int, documents: list[Document], resized: set[str]) -> AnyAction:
        """A workload keeps the count that it has by then, unless this change gives one."""
        keys = dict.fromkeys(document.key for document in documents)
        action = self._objects.read([self._inventory.current[key] for key in keys], at_ms)
        objects = [
            replace(o, replicas=None) if isinstance(o, Workload) and o.key not in resized else o for o in action.objects
        ]
        return replace(action, objects=tuple(objects))

    def _delete(self, at_ms: int, body: Field) -> AnyAction:
        if pod := self._stateful_pod(body["target"]):
            return timeline.Delete(at_ms, pod)
        target = self._target(body)
        if target.kind in (*_FIXED, *_ONLY_READ):
            raise body["target"].error(f"a {target.kind} cannot be deleted during a run")
        self._inventory.remove(target)
        if target.kind in (*AUTOSCALERS, "LimitRange"):
            return self._changes(at_ms, self._objects.workloads_shaped_by(target), set())
        if target.kind == "PodTemplate":
            return self._changes(at_ms, self._objects.buffers_of(target), set())
        return timeline.Delete(at_ms, self._objects.key_of(target))

    def _delete_pod(self, at_ms: int, body: Field) -> AnyAction:
        if pod := self._stateful_pod(body["target"]):
            return timeline.Delete(at_ms, pod)
        target = self._target(body, "Pod", *WORKLOADS)
        if target.kind == "Pod":
            return timeline.Delete(at_ms, target.key)
        return timeline.DeletePods(at_ms, target.key, body["count"].integer(1, least=1))

    def _stateful_pod(self, target: Field) -> str | None:
        """The key of the target, if it is a StatefulSet's pod. No other pod's name is known before it exists."""
        match = _STATEFUL_POD.fullmatch(target.text())
        if not match:
            return None
        name = f"{match['namespace'] or 'default'}/{match['set']}"
        return f"pod/{name}-{match['ordinal']}" if f"statefulset/{name}" in self._inventory.current else None

    def _targets(self, body: Field) -> list[Document]:
        return body["target"].parsed(self._inventory.find)

    def _target(self, body: Field, *kinds: str) -> Document:
        target, *others = self._targets(body)
        if others:
            raise body["target"].error("must name one object")
        self._require_kind(body, target, kinds)
        return target

    def _require_kind(self, body: Field, target: Document, kinds: tuple[str, ...]) -> None:
        if kinds and target.kind not in kinds:
            raise body["target"].error(f"must be one of these kinds: {', '.join(kinds)}")
        if self._objects.is_part_of_another(target):
            raise body["target"].error(f"belongs to a {target.controller[0]}: name that instead")


def _action_name(entry: Field, actions: Collection[str]) -> str:
    names = [name for name in entry.only(*SCHEDULE, *actions).mapping() if name not in SCHEDULE]
    if len(names) != 1:
        raise entry.error(f"an entry has exactly one action: {', '.join(actions)}")
    return names[0]


def _times(entry: Field, duration_ms: int | None) -> range:
    at_ms = entry["at"].duration_ms()
    every = entry["every"]
    until = entry["until"]
    if not every.given:
        if until.given:
            raise until.error("needs every")
        return range(at_ms, at_ms + 1)
    step_ms = read_positive_duration(every)
    if not until.given and duration_ms is None:
        raise every.error("needs until, or a duration for the Scenario")
    if until.given and until.duration_ms() < at_ms:
        raise until.error("comes before at")
    return range(at_ms, until.duration_ms(duration_ms or 0) + 1, step_ms)
