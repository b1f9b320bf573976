"""Which workload a pod belongs to, and which of that workload's templates made it."""

from collections import defaultdict
from dataclasses import dataclass, field

from msgspec.structs import replace

from sim.inputs.documents import WORKLOADS, Document
from sim.inputs.inventory import Inventory
from sim.inputs.kinds.requests import container_requests
from sim.inputs.kinds.revisions import DAEMON_SET_GENERATION, is_copy, revision_label, template_hash
from sim.inputs.kinds.selectors import read_selector
from sim.inputs.kinds.shapes import Shapes
from sim.inputs.kinds.siblings import with_injected
from sim.model.pods import FINISHED, Pod, PodShape
from sim.model.selectors import Selector
from sim.model.workload_kinds import traits_of

_JOB_NAME_LABELS = ("job-name", "batch.kubernetes.io/job-name")


@dataclass(frozen=True)
class Owner:
    """The workload or other controller that a pod belongs to."""

    key: str = ""
    """The key of the top-level controller."""
    kind: str = ""
    """The kind of the direct controller. The document and the selector are that controller's too."""
    document: Document | None = None
    selector: Selector | None = None


@dataclass
class _Generation:
    """The pods of one workload that were made from one template."""

    label: str
    owner: Owner
    sample: Document
    pods: list[Pod] = field(default_factory=list)
    template_source: Document | None = None
    """The object that holds that template, if the input has it."""
    template_hash: str = ""

    @property
    def created_ms(self) -> int:
        return max(pod.created_ms for pod in self.pods)


class OwnerResolver:
    """Finds the workload and the revision of each pod in a dump.

    A revision is named by the label that its pods carry, so that `matchLabelKeys` joins new pods to a dump's.
    """

    def __init__(self, inventory: Inventory, shapes: Shapes) -> None:
        self._inventory = inventory
        self._shapes = shapes
        self._owners: dict[tuple[str, ...], Owner] = {}
        self._generations: dict[str, dict[str, _Generation]] = defaultdict(dict)
        self._unmatched: dict[str, None] = {}
        self._revisions: dict[str, str] = {}
        self._jobs: dict[str, list[str]] = defaultdict(list)
        self._hashes: dict[Document, str] = {}
        self._templates: dict[tuple[Document, bool], PodShape] = {}

    def parent_of(self, replica_set: Document) -> Document | None:
        """The Deployment or Rollout that it belongs to, as that first was, if the input has it."""
        is_owned = traits_of(replica_set.controller[0]).owns_replica_sets
        return self._original(replica_set.owner_key) if is_owned else None

    def _original(self, key: str) -> Document | None:
        found = self._inventory.original.get(key)
        return found and self._inventory.completed(found, self._inventory.original)

    def forget_templates(self) -> None:
        """Call this when admission may have come to treat them differently."""
        self._templates.clear()

    def owner_of(self, pod: Document) -> Owner:
        identity = (pod.namespace, *pod.controller)
        if identity not in self._owners:
            self._owners[identity] = self._find_owner(pod, *pod.controller)
        return self._owners[identity]

    def _find_owner(self, pod: Document, kind: str, name: str) -> Owner:
        if not kind:
            return Owner()
        key = f"node/{name}" if kind == "Node" else f"{kind.lower()}/{pod.namespace}/{name}"
        direct = self._inventory.original.get(key) if kind in WORKLOADS else None
        spreads_by_default = kind in ("ReplicaSet", "StatefulSet")
        selector = read_selector(direct["spec"]["selector"]) if direct and spreads_by_default else None
        if kind == "ReplicaSet" and direct:
            key = (self.parent_of(direct) or direct).key
        elif kind == "ReplicaSet":
            key = self._owner_by_name(pod, name) or key
        elif kind == "Job" and direct and traits_of(direct.controller[0]).job_path:
            self._jobs[direct.owner_key].append(key)
        return Owner(key, kind, direct, selector)

    def _owner_by_name(self, pod: Document, replica_set: str) -> str | None:
        """A ReplicaSet is named after its owner and the hash of its template."""
        stem, _, suffix = replica_set.rpartition("-")
        labels, deployment = pod["metadata"]["labels"], f"deployment/{pod.namespace}/{stem}"
        if stem and labels["rollouts-pod-template-hash"].value == suffix:
            return f"rollout/{pod.namespace}/{stem}"
        named = stem and labels["pod-template-hash"].text() == suffix
        return deployment if named or deployment in self._inventory.original else None

    def add(self, document: Document, owner: Owner, pod: Pod) -> None:
        if owner.key not in self._inventory.original or owner.kind not in WORKLOADS:
            return
        labels = self._shapes.by_id[pod.shape].labels
        label = revision_label(labels)
        name = document.controller[1] if owner.kind == "ReplicaSet" else label
        generations = self._generations[owner.key]
        if name not in generations:
            generations[name] = _Generation(label, owner, document)
        generations[name].pods.append(pod)
        self._unmatched[owner.key] = None

    def match_templates(self) -> None:
        """Once pods are added: find the template of each generation."""
        for key in self._unmatched:
            workload, generations = self._original(key), list(self._generations[key].values())
            assert workload
            newest = max(generations, key=lambda generation: generation.created_ms)
            for generation in generations:
                generation.template_source = self._template_source(workload, generation, generation is newest)
                generation.template_hash = self._hash(generation.template_source) if generation.template_source else ""
            for generation in generations:
                known = generation.template_hash
                revision = self._revision(key, known) if known else generation.label or "earlier"
                self._revisions |= {pod.key: revision for pod in generation.pods}
        self._unmatched.clear()

    def with_revision(self, pod: Pod) -> Pod:
        return replace(pod, revision=self._revisions[pod.key]) if pod.key in self._revisions else pod

    def _template_source(self, workload: Document, generation: _Generation, is_newest: bool) -> Document | None:
        if generation.owner.kind in ("ReplicaSet", "Job") and generation.owner.document:
            return generation.owner.document
        if not workload.stored:
            return workload if self._resembles(generation, workload) else None
        # A StatefulSet and a DaemonSet each name their current template, as their pods name their own.
        marks = [
            (workload["status"]["updateRevision"].text(), generation.label),
            (
                workload.annotation(DAEMON_SET_GENERATION).text(),
                generation.sample["metadata"]["labels"]["pod-template-generation"].text(),
            ),
        ]
        is_current = next((wanted == found for wanted, found in marks if wanted and found), is_newest)
        return workload if is_current else None

    def _resembles(self, generation: _Generation, manifest: Document) -> bool:
        """Whether the pods have all that the manifest asks for. A manifest has no status that could say so."""
        running = {str(container["name"].value): container for container in generation.sample["spec"]["containers"]}
        for wanted in manifest.pod_template()["spec"]["containers"]:
            found = running.get(str(wanted["name"].value))
            if found is None or found["image"].value != wanted["image"].value:
                return False
            if not container_requests(wanted).items() <= container_requests(found).items():
                return False
        template = self._admitted(manifest, as_dumped=True)
        live = self._shapes.by_id[generation.pods[0].shape]
        return (
            template.node_rule.labels.items() <= live.node_rule.labels.items()
            and (template.is_daemon or template.node_rule.terms == live.node_rule.terms)
            and _topology(template) == _topology(live)
        )

    def revision(self, workload: Document) -> str:
        return self._revision(workload.key, self._hash(workload))

    def replica_sets(self, workload: Document) -> dict[str, Document]:
        """Those of the input that have pods, by revision."""
        generations = self._generations[workload.key].values()
        return {self._revisions[g.pods[0].key]: g.owner.document for g in generations if g.owner.document}

    def _revision(self, key: str, wanted: str) -> str:
        labels = (g.label for g in self._generations[key].values() if g.template_hash == wanted and g.label)
        return next(labels, wanted)

    def template(self, workload: Document) -> PodShape:
        """The shape of the workload's next pod."""
        template, wanted = self._admitted(workload), self._hash(workload)
        generations = [g for key in (workload.key, *self._jobs[workload.key]) for g in self._generations[key].values()]
        for generation in sorted(generations, key=lambda g: (g.template_hash != wanted, -g.created_ms)):
            pods = sorted(filter(is_live, generation.pods), key=lambda pod: pod.created_ms)
            if generation.template_source and pods:
                siblings = [self._shapes.by_id[pod.shape] for pod in pods]
                source = workload if generation.template_hash == wanted else generation.template_source
                return with_injected(template, self._admitted(source, as_dumped=True), siblings)
        return template

    def _hash(self, workload: Document) -> str:
        if workload not in self._hashes:
            template, owner = workload.pod_template(), self.parent_of(workload)
            is_current = owner and workload.kind == "ReplicaSet" and _is_current(workload, owner)
            self._hashes[workload] = self._hash(owner) if owner and is_current else template_hash(template)
        return self._hashes[workload]

    def _admitted(self, workload: Document, *, as_dumped: bool = False) -> PodShape:
        as_dumped = as_dumped and bool(self._inventory.of("LimitRange"))  # nothing else makes a difference
        if (workload, as_dumped) not in self._templates:
            traits = traits_of(workload.kind)
            selector = read_selector(workload["spec"]["selector"]) if traits.has_replicas else None
            controller, pod = traits.pod_controller or workload.kind, workload.pod_template()
            template = self._shapes.admitted(pod, workload.namespace, controller, selector, as_dumped=as_dumped)
            if workload.kind == "Job":  # the API server labels a Job's template with its name
                template = template.labelled(dict.fromkeys(_JOB_NAME_LABELS, workload.name.partition("/")[2]))
            self._templates[workload, as_dumped] = template
        return self._templates[workload, as_dumped]


def _is_current(replica_set: Document, owner: Document) -> bool:
    """A Rollout adds to the templates of its ReplicaSets, so its status has to say which is the current one."""
    if current := owner["status"]["currentPodHash"].text():
        return current == revision_label(replica_set.pod_template()["metadata"]["labels"].labels())
    return is_copy(replica_set.pod_template(), owner.pod_template())


def is_live(pod: Pod) -> bool:
    return pod.phase not in FINISHED and pod.deleting_ms is None


def _topology(shape: PodShape) -> list[object]:
    """Without selectors, into which each pod's own labels may be folded."""
    return [
        *((s.key, s.max_skew, s.hard) for s in shape.spreads),
        *((t.key, t.anti, t.weight) for t in shape.pod_terms),
    ]
