"""Changes to workloads and their PDBs."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from sim.analysis.findings.causes.replicas import IDLE_COUNT, PAUSED_REPLICAS, ReplicaFloor
from sim.analysis.findings.causes.taints import is_named_for_startup
from sim.analysis.findings.finding import PLATFORM_LABELS
from sim.analysis.phrases import called, listed
from sim.experiments.mend.case import Case, Proposer, edit, edit_pods
from sim.experiments.mend.edits import Proposal
from sim.model.labels import ALIASES, DO_NOT_DISRUPT
from sim.model.plain import Json
from sim.model.taints import DISRUPTED

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
_NODE_TERMS = f"spec.affinity.nodeAffinity.{_REQUIRED}"
_SPREADS = "spec.topologySpreadConstraints"


def _with_spread(case: Case, what: str, **fields: Any) -> Iterator[Proposal]:
    """Sets fields of the spread at fault. A field that is given as None is dropped."""
    spreads = list(case.of_pods(case.subject, _SPREADS) or ())
    index = _spread_at_fault(case, spreads)
    if index is not None:
        spreads[index] = {name: value for name, value in (spreads[index] | fields).items() if value is not None}
        yield edit_pods(f"Set {what} on the spread of {called(case.subject)}", case.subject, _SPREADS, spreads)


def _spread_at_fault(case: Case, spreads: list[Json]) -> int | None:
    """Of the spreads over the finding's key, the index of the one that it names, or else of the first."""
    alike = [index for index, spread in enumerate(spreads) if spread.get("topologyKey") == case.fact("topologyKey")]
    named = re.search(r"topologySpreadConstraints\[([0-9]+)\]", case.finding["field"])
    if named and int(named[1]) in alike:
        return int(named[1])
    return alike[0] if alike else None


def soften_spread(case: Case) -> Iterator[Proposal]:
    return _with_spread(case, "whenUnsatisfiable: ScheduleAnyway", whenUnsatisfiable="ScheduleAnyway", minDomains=None)


def honour_taints(case: Case) -> Iterator[Proposal]:
    if case.fact("taints"):
        yield from _with_spread(case, "nodeTaintsPolicy: Honor", nodeTaintsPolicy="Honor")


def lower_min_domains(case: Case) -> Iterator[Proposal]:
    return _with_spread(case, f"minDomains: {len(case.fact('counts'))}", minDomains=len(case.fact("counts")))


def require_domains(case: Case) -> Iterator[Proposal]:
    what = f"minDomains: {case.fact('minDomains')} and DoNotSchedule"
    return _with_spread(case, what, whenUnsatisfiable="DoNotSchedule", minDomains=case.fact("minDomains"))


def count_by_revision(case: Case) -> Iterator[Proposal]:
    return _with_spread(case, "matchLabelKeys: [pod-template-hash]", matchLabelKeys=["pod-template-hash"])


def restarting(propose: Proposer | None = None) -> Proposer:
    """Nothing moves the pods of a spread that is skewed already, so they are rolled, after any other change."""

    def propose_with_restart(case: Case) -> Iterator[Proposal]:
        restart = Proposal(f"Restart {called(case.subject)}", restarts=(case.subject,))
        return (proposal.then(restart) for proposal in propose(case)) if propose else iter([restart])

    return propose_with_restart


def narrow_to_launchable(case: Case) -> Iterator[Proposal]:
    """It is no cure for an outage, since nobody knows beforehand which zone to leave out."""
    if case.fact("lack") == "outage":
        return
    subject = case.subject
    key = case.fact("topologyKey")
    domains = case.fact("launchable")
    within = {"key": key, "operator": "In", "values": domains}
    terms = case.of_pods(subject, f"{_NODE_TERMS}.nodeSelectorTerms") or [{}]
    narrowed = [term | {"matchExpressions": [*(term.get("matchExpressions") or ()), within]} for term in terms]
    description = f"Give {called(subject)} a required node affinity for {key} In [{', '.join(domains)}]"
    yield edit_pods(description, subject, f"{_NODE_TERMS}.nodeSelectorTerms", narrowed)


def prefer_affinity(case: Case) -> Iterator[Proposal]:
    """The terms over the key at fault become preferred ones."""
    kind = case.finding["field"].rpartition(".")[2]
    path = f"spec.affinity.{kind}"
    required, preferred = (case.of_pods(case.key, f"{path}.{name}") or [] for name in (_REQUIRED, _PREFERRED))
    softened = [term for term in required if case.fact("topologyKey") in (None, term.get("topologyKey"))]
    terms = {
        _REQUIRED: [term for term in required if term not in softened] or None,
        _PREFERRED: [*preferred, *({"weight": 100, "podAffinityTerm": term} for term in softened)],
    }
    if softened:
        yield edit_pods(f"Make the required {kind} of {case.name} a preferred one", case.key, path, terms)


def drop_preferences(case: Case) -> Iterator[Proposal]:
    kind = case.finding["field"].rpartition(".")[2]
    if kind == "topologySpreadConstraints":
        hard = [s for s in case.of_pods(case.key, _SPREADS) or () if s.get("whenUnsatisfiable") != "ScheduleAnyway"]
        yield edit_pods(f"Drop the ScheduleAnyway spread of {case.name}", case.key, _SPREADS, hard)
    else:
        yield edit_pods(f"Drop the preferred {kind} of {case.name}", case.key, f"spec.affinity.{kind}.{_PREFERRED}", [])


def tolerate(case: Case) -> Iterator[Proposal]:
    """A startup taint is never tolerated, since pods would then start before the agent that they need."""
    subject, taints = case.subject, case.fact("taints") or ()
    taints = [taint for taint in taints if not is_named_for_startup(f"{taint['key']} {taint['value']}".strip())]
    added = [{"key": taint["key"], "operator": "Exists", "effect": taint["effect"]} for taint in taints]
    tolerations = [*(case.of_pods(subject, "spec.tolerations") or ()), *added]
    if added:
        description = f"Let {called(subject)} tolerate the taint {listed(taint['key'] for taint in taints)}"
        yield edit_pods(description, subject, "spec.tolerations", tolerations)


def stop_tolerating_disruption(case: Case) -> Iterator[Proposal]:
    tolerations = case.of_pods(case.key, "spec.tolerations") or ()
    named = [toleration for toleration in tolerations if toleration.get("key") not in (None, "", DISRUPTED.key)]
    description = f"Drop the tolerations of {case.name} that cover {DISRUPTED.key}"
    yield edit_pods(description, case.key, "spec.tolerations", named)


def roll_in_place(case: Case) -> Iterator[Proposal]:
    if key := case.fact("surge"):
        description = f"Roll {called(key)} with maxSurge: 0 and maxUnavailable: 1"
        yield edit(description, key, "spec.strategy.rollingUpdate", {"maxSurge": 0, "maxUnavailable": 1})


def stop_selecting(case: Case) -> Iterator[Proposal]:
    label = case.fact("label")
    terms = case.of_pods(case.key, f"{_NODE_TERMS}.nodeSelectorTerms") or []
    description = f"Stop {case.name} from selecting on {label}"
    if ALIASES.get(label, label) in PLATFORM_LABELS:
        return
    if label in (case.of_pods(case.key, "spec.nodeSelector") or {}):
        yield edit_pods(description, case.key, "spec.nodeSelector", {label: None})
    elif terms:
        kept = [[e for e in term.get("matchExpressions") or () if e.get("key") != label] for term in terms]
        rule = {"nodeSelectorTerms": [{"matchExpressions": some} for some in kept]} if all(kept) else None
        yield edit_pods(description, case.key, _NODE_TERMS, rule)


def raise_priority(case: Case) -> Iterator[Proposal]:
    description = f"Give {case.name} priorityClassName: system-node-critical"
    yield edit_pods(description, case.key, "spec.priorityClassName", "system-node-critical")


def count_for_emptiness(case: Case) -> Iterator[Proposal]:
    cost = "controller.kubernetes.io/pod-deletion-cost"
    if cost in (case.of_pods(case.key, "metadata.annotations") or {}):
        yield edit_pods(f"Remove {cost} from {case.name}", case.key, "metadata.annotations", {cost: None})
    if case.of_pods(case.key, "spec.priorityClassName"):
        yield edit_pods(f"Give {case.name} the default priority", case.key, "spec.priorityClassName", None)


def unprotect(case: Case) -> Iterator[Proposal]:
    description = f"Remove {DO_NOT_DISRUPT} from {case.name}"
    path = case.finding["field"]
    yield edit(description, case.key, path, {DO_NOT_DISRUPT: None})


def protect(case: Case) -> Iterator[Proposal]:
    if case.finding["code"] == "work-lost":
        description = f"Give the pods of {case.name} the annotation {DO_NOT_DISRUPT}"
        yield edit_pods(description, case.key, "metadata.annotations", {DO_NOT_DISRUPT: "true"})


def add_pdb(case: Case) -> Iterator[Proposal]:
    _, _, full_name = case.subject.partition("/")
    namespace, _, name = full_name.partition("/")
    selector = case.get(case.subject, "spec.selector")
    if not selector or f"pdb/{full_name}" in case.manifests:
        return
    pdb = {
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"maxUnavailable": 1, "selector": selector},
    }
    guard = Proposal(f"Give {called(case.subject)} a PDB of maxUnavailable: 1", objects=(pdb,))
    if case.fact("replicas") == 1:
        yield _two_replicas(case).then(guard)
    else:
        yield guard


def _two_replicas(case: Case) -> Proposal:
    """The finding blames the autoscaler if that sets the replicas."""
    if case.key == case.subject:
        return edit(f"Run two replicas of {case.name}", case.key, "spec.replicas", 2)
    floor = ReplicaFloor(case.key, case.finding["field"])
    if floor.field == IDLE_COUNT:
        return edit(f"Remove {floor}", case.key, floor.field, None)
    if floor.field.endswith(PAUSED_REPLICAS):
        return edit(f"Set {floor} to 2", case.key, "metadata.annotations", {PAUSED_REPLICAS: "2"})
    least = case.get(case.key, floor.field) or 0
    if least >= 2:  # the timeline raises it later, which a patch would undo
        return Proposal(f"Set {floor} to 2 from the start", fields={case.key: {floor.field: 2}})
    proposal = edit(f"Set {floor} to 2", case.key, floor.field, 2)
    if case.get(case.key, ceiling := floor.field.replace("min", "max")) == 1:
        proposal = proposal.then(edit(f"Set its {ceiling.removeprefix('spec.')} to 2", case.key, ceiling, 2))
    if floor.field == "spec.minReplicaCount" and not least:
        return replace(proposal, tradeoff="It then no longer scales to zero.")
    return proposal


def separate_pdbs(case: Case) -> Iterator[Proposal]:
    """Every other PDB stops selecting the pods of the one that is kept."""
    keys = sorted((f"pdb/{name}" for name in case.fact("pdbs")), key=lambda key: key == case.key)
    for kept in keys:
        if exclusion := _exclusion(case.get(kept, "spec.selector") or {}):
            others = [key for key in keys if key != kept]
            selectors = {key: [*(case.get(key, "spec.selector.matchExpressions") or ()), exclusion] for key in others}
            patches = {key: {"spec": {"selector": {"matchExpressions": some}}} for key, some in selectors.items()}
            yield Proposal(f"Narrow {listed(map(called, others))} to leave out the pods of {called(kept)}", patches)


def _exclusion(selector: Json) -> Json | None:
    """An expression that none of the selector's pods meets."""
    labels = ({"key": key, "values": [value]} for key, value in (selector.get("matchLabels") or {}).items())
    lists = (expression for expression in selector.get("matchExpressions") or () if expression.get("operator") == "In")
    first = next(itertools.chain(labels, lists), None)
    return {"key": first["key"], "operator": "NotIn", "values": first["values"]} if first else None


def loosen_pdb(case: Case) -> Iterator[Proposal]:
    least = max(0, case.fact("pods") - 1)
    name, value = ("maxUnavailable", 1) if case.fact("scalable") else ("minAvailable", least)
    spec = {"minAvailable": None, "maxUnavailable": None, name: value}
    yield edit(f"Give {case.name} {name}: {value}", case.key, "spec", spec)


def evict_unhealthy(case: Case) -> Iterator[Proposal]:
    if case.key.startswith("pdb/"):
        description = f"Give {case.name} unhealthyPodEvictionPolicy: AlwaysAllow"
        yield edit(description, case.key, "spec.unhealthyPodEvictionPolicy", "AlwaysAllow")
