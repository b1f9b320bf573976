"""Reads a pod or a pod template as a shape, with what the API server's admission would add."""

import contextlib
import math
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from sim.inputs.documents import WORKLOADS, Document, is_true
from sim.inputs.fields import INT32, Field
from sim.inputs.inventory import Inventory
from sim.inputs.kinds import placement
from sim.inputs.kinds.admission import admission_facts, with_limit_range_defaults
from sim.inputs.kinds.requests import is_extended, is_sidecar, read_requests
from sim.inputs.kinds.selectors import MOST_SECONDS, read_node_selector, read_tolerations
from sim.inputs.settings import RunTimes
from sim.model.labels import DO_NOT_DISRUPT
from sim.model.pods import PodShape, RequiredNodeAffinity, fold_keys
from sim.model.quotas import AdmissionFacts
from sim.model.selectors import Selector
from sim.model.taints import NO_SCHEDULE, Toleration, Tolerations
from sim.model.timeline import AnyAction, Arrive
from sim.model.units import FOREVER, SECOND, format_duration, parse_duration

START_TIME = "karpsim/start-time"
RUN_TIME = "karpsim/run-time"
DELETION_COST = "controller.kubernetes.io/pod-deletion-cost"
_LOWEST_PRIORITY = -INT32 - 1
_CRITICAL = {"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}

# Pods that agree on these have one shape. The rest differs between replicas, or is not read.
_ANNOTATIONS = (DO_NOT_DISRUPT, START_TIME, RUN_TIME, DELETION_COST)
_CONTAINER_FIELDS = ("resources", "ports", "restartPolicy", "readinessProbe")
_OWN_FIELDS = frozenset({"nodeName", "hostname", "volumes", "containers", "initContainers", "ephemeralContainers"})


class Shapes:
    """Reads pods and pod templates into PodShapes, and keeps one copy of each distinct shape."""

    def __init__(self, inventory: Inventory, run_times: RunTimes) -> None:
        self.by_id: dict[str, PodShape] = {}
        self._inventory = inventory
        self._run_times = run_times
        self._stored: dict[tuple[object, ...], PodShape] = {}

    def intern(self, shape: PodShape) -> PodShape:
        return self.by_id.setdefault(shape.id, shape)

    def empty_copy(self) -> "Shapes":
        """An empty set of shapes for a recording, of which a run may need only a few."""
        return Shapes(self._inventory, self._run_times)

    def interning(self, actions: Iterable[AnyAction], source: "Shapes") -> Iterator[AnyAction]:
        """The same actions. As each arrival passes, its shape is copied from the source."""
        for action in actions:
            if isinstance(action, Arrive) and action.shape not in self.by_id:
                action = replace(action, shape=self.intern(source.by_id[action.shape]).id)
            yield action

    def stored(self, pod: Field, namespace: str, controller: str, selector: Selector | None) -> PodShape:
        """The shape of a pod that has been through admission. Each distinct spec is read once."""
        identity = (namespace, controller, selector, _shape_key(pod))
        if identity not in self._stored:
            shape = self._read(pod, namespace, controller, selector, self._priority_class(pod["spec"], stored=True))
            spreads = [
                replace(s, selector=fold_keys(s.selector, shape.labels, s.match_label_keys)) for s in shape.spreads
            ]
            shape = self._with_admission_facts(replace(shape, spreads=tuple(spreads)), pod["spec"], [], None)
            self._stored[identity] = self.intern(shape)
        return self._stored[identity]

    def admitted(
        self, pod: Field, namespace: str, controller: str, selector: Selector | None, *, as_dumped: bool = False
    ) -> PodShape:
        """The shape of a template or a manifest. If `as_dumped`, only a dump's LimitRanges apply, as they were then."""
        limit_ranges = self._limit_ranges(namespace, as_dumped=as_dumped)
        pod = with_limit_range_defaults(pod, limit_ranges)
        spec = pod["spec"]
        runtime = self._named("runtimeclass", spec["runtimeClassName"]) or spec.holding(None)
        if runtime["overhead"]["podFixed"].resources():
            overhead = {"overhead": runtime["overhead"]["podFixed"].value}
            pod = pod.holding(pod.mapping() | {"spec": spec.mapping() | overhead})
        shape = self._read(pod, namespace, controller, selector, self._priority_class(spec, stored=False))
        labels = shape.node_rule.labels.plus(read_node_selector(runtime["scheduling"]["nodeSelector"]))
        tolerations = _with(shape.tolerations, read_tolerations(runtime["scheduling"]["tolerations"]))
        shape = replace(shape, node_rule=RequiredNodeAffinity(labels, shape.node_rule.terms), tolerations=tolerations)
        shape = self._with_admission_facts(shape, pod["spec"], limit_ranges, self._default_class())
        if deleted := self._deleted_class(spec):
            shape = replace(shape, admission=AdmissionFacts(refused_by=deleted, refusal="it has been deleted"))
        return (shape if shape.is_daemon else tolerating_devices(shape)).labelled({})

    def _deleted_class(self, spec: Field) -> str | None:
        """Admission refuses a pod whose class does not exist. One that the input never had may only be left out."""
        keys = (f"{kind.lower()}/{spec[f'{kind}Name'].text()}" for kind in ("priorityClass", "runtimeClass"))
        known = (key for key in keys if key in self._inventory.original)
        return next((key for key in known if key not in self._inventory.current), None)

    def with_defaults(self, pod: Field, namespace: str) -> Field:
        return with_limit_range_defaults(pod, self._limit_ranges(namespace))

    def _limit_ranges(self, namespace: str, *, as_dumped: bool = False) -> list[Document]:
        found = [one for one in self._inventory.of("LimitRange") if one.namespace == namespace]
        return [self._inventory.original[one.key] for one in found if self._was_dumped(one)] if as_dumped else found

    def _was_dumped(self, document: Document) -> bool:
        return self._inventory.original[document.key].stored

    def _with_admission_facts(
        self, shape: PodShape, spec: Field, limit_ranges: list[Document], default_class: Document | None
    ) -> PodShape:
        has_quota = any(quota.namespace == shape.namespace for quota in self._inventory.of("ResourceQuota"))
        if not (has_quota or limit_ranges):
            return shape
        facts = admission_facts(spec, limit_ranges, default_class.name if default_class else "")
        return replace(shape, admission=facts) if has_quota or facts.refusal else shape

    def _read(
        self, pod: Field, namespace: str, controller: str, selector: Selector | None, priority_class: Field
    ) -> PodShape:
        spec, annotations = pod["spec"], pod["metadata"]["annotations"]
        _report_unmodelled(spec)
        requests = read_requests(spec, spec["overhead"].resources())
        class_name = spec["priorityClassName"].filled()
        class_priority = priority_class["value"].integer(_CRITICAL.get(class_name, 0), least=_LOWEST_PRIORITY)
        return PodShape(
            namespace=namespace,
            labels=pod["metadata"]["labels"].labels(),
            requests=requests.total,
            scored=requests.scored,
            scored_incoming=requests.scored_incoming,
            pod_level_requests=requests.pod_level,
            node_rule=placement.read_node_rule(spec),
            preferred_nodes=placement.read_preferred_nodes(spec),
            tolerations=read_tolerations(spec["tolerations"]),
            spreads=placement.read_spreads(spec),
            pod_terms=placement.read_pod_terms(spec, namespace),
            ports=placement.read_host_ports(spec),
            priority=spec["priority"].integer(class_priority, least=_LOWEST_PRIORITY),
            preempts=spec["preemptionPolicy"].text(priority_class["preemptionPolicy"].text()) != "Never",
            critical=class_name in _CRITICAL,
            controller=controller,
            controller_selector=selector,
            grace_ms=spec["terminationGracePeriodSeconds"].integer(30, most=MOST_SECONDS) * SECOND,
            protected_ms=_protected_ms(annotations[DO_NOT_DISRUPT]),
            deletion_cost=_deletion_cost(annotations[DELETION_COST]),
            start_ms=annotations[START_TIME].duration_ms() if annotations[START_TIME].given else None,
            ready_delay_ms=ready_delay_ms(spec),
            run_ms=self._run_ms(pod, controller),
            gated=bool(list(spec["schedulingGates"])),
            claims_devices=bool(list(spec["resourceClaims"])),
            host_network=spec["hostNetwork"].flag(),
        )

    def _named(self, kind: str, name: Field) -> Field | None:
        found = self._inventory.current.get(key := f"{kind}/{name.filled()}")
        if name and key not in self._inventory.original and name.text() not in _CRITICAL:
            name.notes.warnings.add(
                f"{kind}/{name.text()} is not in the input, so it adds nothing", name.origin.subject
            )
        return found

    def _priority_class(self, spec: Field, *, stored: bool) -> Field:
        name, none = spec["priorityClassName"], spec.holding(None)
        if spec["priority"].given or (stored and not name):
            return none
        if name:
            return self._named("priorityclass", name) or none
        return self._default_class() or none

    def _default_class(self) -> Document | None:
        """Admission writes its name into each new pod that names no class."""
        defaults = [c for c in self._inventory.of("PriorityClass") if c["globalDefault"].flag()]
        return min(defaults, key=lambda c: c["value"].integer(least=_LOWEST_PRIORITY), default=None)

    def _run_ms(self, pod: Field, controller: str) -> int | None:
        annotation = pod["metadata"]["annotations"][RUN_TIME]
        if annotation.given:
            return annotation.duration_ms()
        if controller == "Job":
            whose = "a Job's pods"
            run_ms = self._run_times.job_ms
            setting = "runTime.job"
        elif controller not in ("", "Node", *WORKLOADS) and pod["spec"]["restartPolicy"].value == "Never":
            whose = "an operator's run-once pods"
            run_ms = self._run_times.operator_ms
            setting = "runTime.operator"
        else:
            return None
        pod.notes.assumptions.add(f"{whose} run for {format_duration(run_ms)} ({setting}) unless annotated {RUN_TIME}")
        return run_ms


def tolerating_devices(shape: PodShape) -> PodShape:
    """As on EKS, a pod that asks for an extended resource tolerates the taint of that name."""
    extended = sorted(filter(is_extended, shape.requests))
    added = tuple(Toleration(name, "Exists", effect=NO_SCHEDULE) for name in extended)
    return replace(shape, tolerations=_with(shape.tolerations, added))


def ready_delay_ms(spec: Field) -> int:
    containers = [*spec["containers"], *filter(is_sidecar, spec["initContainers"])]
    return max((c["readinessProbe"]["initialDelaySeconds"].integer() for c in containers), default=0) * SECOND


def _with(tolerations: Tolerations, more: Tolerations) -> Tolerations:
    return (*tolerations, *(toleration for toleration in more if toleration not in tolerations))


def _shape_key(pod: Field) -> bytes:
    """All that decides its shape, at far less cost than reading it."""
    metadata, spec = pod["metadata"], pod["spec"]
    annotations = metadata["annotations"].mapping()
    parts: list[Any] = [metadata["labels"].value, [annotations.get(name) for name in _ANNOTATIONS]]
    parts.append({name: value for name, value in spec.mapping().items() if name not in _OWN_FIELDS})
    for group in ("containers", "initContainers"):
        parts.append([list(map(container.get, _CONTAINER_FIELDS)) for container in spec[group].mappings()])
    return msgspec.json.encode(parts)


def _report_unmodelled(spec: Field) -> None:
    scheduler = spec["schedulerName"].text("default-scheduler")
    if scheduler != "default-scheduler":
        spec.unmodelled(f"the scheduler {scheduler} (its new pods are placed as kube-scheduler would)")
    if spec["resourceClaims"]:
        spec.unmodelled("dynamic resource allocation")
    if spec["schedulingGates"]:
        spec.unmodelled("the lifting of scheduling gates")
    if spec["activeDeadlineSeconds"]:
        spec.unmodelled("activeDeadlineSeconds")


def _protected_ms(annotation: Field) -> int:
    """Like Karpenter, this ignores a value that is neither "true" nor a positive Go duration."""
    if is_true(annotation):
        return FOREVER
    if isinstance(annotation.value, str) and "d" not in annotation.value:
        with contextlib.suppress(ValueError):
            return min(FOREVER, max(0, parse_duration(annotation.value)))
    if annotation.value not in (None, "false", False):
        annotation.warn('is neither "true" nor a duration, so Karpenter ignores it')
    return 0


def _deletion_cost(annotation: Field) -> float:
    with contextlib.suppress(ValueError):
        if math.isfinite(cost := float(str(annotation.value))):
            return cost
    if annotation.given:
        annotation.warn("is not a number, so it is ignored")
    return 0.0
