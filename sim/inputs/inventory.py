"""The objects of all inputs, merged as applying them in order would."""

import itertools
import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Any

from sim.inputs.diagnostics import some_of, suggestion
from sim.inputs.documents import KINDS, WORKLOADS, Document, referenced_workload
from sim.inputs.ec2_responses import Ec2Responses

_KIND_OF_WORD = {form: kind for kind in KINDS.values() for word in kind.words for form in (word, f"{word}s")}
_VERSION = re.compile(r"v([0-9]{1,4})(?:(alpha|beta)([0-9]{1,4}))?")
_KEEP_STATUS = ("EC2NodeClass", "NodeClass", "PodDisruptionBudget", "Job")


class Inventory:
    """The objects of the input by key, as they stand now and as they first were."""

    def __init__(self, ec2_responses: Ec2Responses | None = None) -> None:
        self.ec2_responses = ec2_responses or Ec2Responses()
        self._current: dict[str, Document] = {}
        self._by_kind: dict[str, dict[str, Document]] = {kind: {} for kind in KINDS}
        self.current: Mapping[str, Document] = self._current
        self.original: dict[str, Document] = {}
        """What the cluster ran before any change: the first version that came from a cluster, or else the first."""
        self.resolved: dict[str, Document] = {}
        """For each node class, the version whose selectors its status answers."""
        self._completed: dict[tuple[Document, Document], Document] = {}

    def of(self, *kinds: str) -> list[Document]:
        return [document for kind in kinds for document in self._by_kind[kind].values()]

    def add(self, document: Document) -> None:
        key, earlier = document.key, self.current.get(document.key)
        if key not in self.original or (document.stored and not self.original[key].stored):
            self.original[key] = document
        if document.kind.endswith("NodeClass") and (earlier is None or _has_new_status(self.resolved[key], document)):
            self.resolved[key] = document
        self.replace(document if earlier is None else _applied(earlier, document))

    def replace(self, document: Document) -> None:
        self._current[document.key] = self._by_kind[document.kind][document.key] = document

    def remove(self, document: Document) -> None:
        del self._current[document.key], self._by_kind[document.kind][document.key]

    def completed(self, workload: Document, among: Mapping[str, Document]) -> Document:
        """A Rollout with the template and selector that its `workloadRef` names. Any other workload as it is."""
        key = referenced_workload(workload) if workload.kind == "Rollout" else ""
        if not key:
            return workload
        source = among.get(key) or self.original.get(key)
        if source is None:
            raise workload["spec"]["workloadRef"].error(f"names {key}, which is not in the input: add it")
        if (workload, source) not in self._completed:
            template, selector = source["template"], workload["spec"]["selector"]
            if source.kind != "PodTemplate":
                template, selector = source.pod_template(), selector or source["spec"]["selector"]
            spec = workload["spec"].mapping() | {"template": template.value, "selector": selector.value}
            self._completed[workload, source] = workload.changed(workload.value | {"spec": spec})
        return self._completed[workload, source]

    def edited(self) -> frozenset[str]:
        """The keys that a later input, or `--set`, has changed."""
        return frozenset(key for key, document in self._current.items() if document is not self.original[key])

    def find(self, target: str) -> list[Document]:
        """The objects that kind/name or kind/namespace/name means, where `*` stands for any text. Raises ValueError."""
        word, _, name = target.partition("/")
        kind = _KIND_OF_WORD.get(word.lower().partition(".")[0])
        if kind is None or not name:
            raise ValueError(f"a target is kind/name or kind/namespace/name{suggestion(word, _KIND_OF_WORD)}")
        prefix = kind.words[0]
        if exact := self.current.get(f"{prefix}/{name}") or self.current.get(f"{prefix}/default/{name}"):
            return [exact]
        if partner := self._partner(prefix, name):
            return [partner]
        pattern = f"{prefix}/*/{name}" if kind.namespaced and "/" not in name else f"{prefix}/{name}"
        alike = [key for key in self.current if key.startswith(f"{prefix}/")]
        keys = [key for key in alike if fnmatchcase(key, pattern)]
        if not keys:
            raise ValueError(f"{target} names nothing in the input{suggestion(target, alike)}")
        if len(keys) > 1 and "*" not in name:
            raise ValueError(f"{target} could be any of {some_of(keys)}: give its namespace")
        return [self.current[key] for key in keys]

    def _partner(self, kind: str, name: str) -> Document | None:
        """The Node of the NodeClaim with this name, or the NodeClaim of the Node. Either name means the node."""
        for claim in self.of("NodeClaim") if kind in ("node", "nodeclaim") else ():
            node_name = claim["status"]["nodeName"].text()
            if name in (claim.name, node_name):
                return claim if kind == "nodeclaim" else self.current.get(f"node/{node_name}")
        return None


def _has_new_status(earlier: Document, later: Document) -> bool:
    """A dump that was edited by hand still has the status, and the generation, from before the edit."""
    before, after = ((one["status"].value, one["metadata"]["generation"].value) for one in (earlier, later))
    return bool(later["status"]) and before != after


def _applied(earlier: Document, later: Document) -> Document:
    """The later one, with what `kubectl apply` would leave in place."""
    if later.kind == "PersistentVolumeClaim" and earlier["spec"]["volumeName"] and not later.stored:
        return earlier
    kept: dict[str, Any] = {}
    if later.kind in WORKLOADS and earlier["spec"]["replicas"].given and not later["spec"]["replicas"].given:
        kept["spec"] = later["spec"].mapping() | {"replicas": earlier["spec"]["replicas"].value}
    if later.kind in _KEEP_STATUS and earlier["status"] and not later["status"]:
        kept["status"] = earlier["status"].value
    return later.changed(later.value | kept) if kept else later


def without_duplicates(documents: Iterable[Document]) -> list[Document]:
    """Within one input, the newest API version of an object wins. Copies of that version must agree."""
    versions: dict[str, list[Document]] = {}
    for document in documents:
        versions.setdefault(document.key, []).append(document)
    return [kept for alike in versions.values() for kept in (alike if len(alike) == 1 else _resolved(alike))]


def _resolved(alike: list[Document]) -> list[Document]:
    """The winner, after a dump's version if there is one, as that tells what the winner changes."""
    ranked = sorted(alike, key=_rank)
    for earlier, later in itertools.pairwise(ranked):
        if _rank(earlier) == _rank(later) and earlier.value != later.value:
            _refuse_copy(earlier, later)
    *losers, winner = ranked
    for loser in (loser for loser in losers if _rank(loser) != _rank(winner)):
        warning = f"{winner.key} is read from {winner.origin.source.name}, which replaces an older version in"
        winner.notes.warnings.add(warning, loser.origin.source.name)
    dumped = [loser for loser in losers if loser.stored and not winner.stored]
    return [*dumped[-1:], winner]


def _refuse_copy(earlier: Document, later: Document) -> None:
    if earlier.origin.source.name != later.origin.source.name:
        advice = "name only the folder or files of one cluster, or both as inputs if one changes the other"
        raise later.error(f"is given differently in {earlier.origin.source.name}: {advice}")
    # `kubectl get all,deployments` lists an object twice, and it may change in between.
    if not later["metadata"]["uid"] or later["metadata"]["uid"].value != earlier["metadata"]["uid"].value:
        raise later.error("is given differently earlier in this file: remove or rename one of the two")


def _rank(document: Document) -> tuple[tuple[int, ...], bool]:
    """A newer API version ranks higher, and a manifest ranks above a dump of the object that it changes."""
    is_dumped = document["metadata"]["uid"] or document["status"]["conditions"]
    return _newness(document), not is_dumped


def _newness(document: Document) -> tuple[int, ...]:
    match = _VERSION.fullmatch(document.version)
    return (["alpha", "beta", None].index(match[2]), int(match[1]), int(match[3] or 0)) if match else ()
