"""Explains the state of a pod, node, workload or NodePool.

It replays the events up to an instant, and asks Karpenter and kube-scheduler to decide again.
"""

from sim.analysis.cluster_view import ClusterView
from sim.analysis.explain.answer import Answer
from sim.analysis.explain.buffers import explain_buffer
from sim.analysis.explain.nodes import explain_node
from sim.analysis.explain.object_history import ObjectHistory
from sim.analysis.explain.overlays import explain_overlay
from sim.analysis.explain.overview import groups_of
from sim.analysis.explain.owners import explain_pool, explain_workload
from sim.analysis.explain.pods import explain_pod
from sim.analysis.findings.blockers import Blockers
from sim.analysis.history import StoredRun, forms_of, instant_in
from sim.analysis.phrases import a_month, an_hour, counted
from sim.analysis.summary import seconds
from sim.engine import expand
from sim.inputs.diagnostics import some_of, suggestion
from sim.inputs.documents import KINDS
from sim.model.errors import InputError
from sim.model.plain import Json
from sim.model.scenario import Scenario
from sim.model.units import DOLLAR, format_duration
from sim.state.cluster import Cluster

_KIND_OF_WORD = {form: kind.words[0] for kind in KINDS.values() for w in kind.words for form in (w, f"{w}s")}
_KIND_OF_WORD |= {"nodeclaim": "node", "nodeclaims": "node"}
_ALL_CLEAR = "No pod is pending and no node is blocked."


def explain_run(run: StoredRun, name: str | None = None, at_ms: int | None = None) -> Json:
    """Explains one object of a stored run, or everything that is blocked. The default time is the end of the run."""
    history = ObjectHistory(run, instant_in(run, at_ms))
    at_rest = history.at_ms == run.end_ms and run.verdict in ("converged", "stuck")
    return {"run": run.id, **_explain(ClusterView(run.provider(history.cluster), at_rest=at_rest), history, name)}


def explain_inputs(scenario: Scenario, name: str | None = None) -> Json:
    """Explains one object of a dump, or everything that is blocked, without simulating."""
    return {"run": None, **_explain(ClusterView(expand(scenario)), None, name)}


def _explain(view: ClusterView, history: ObjectHistory | None, name: str | None) -> Json:
    blockers, when = Blockers(view), {"atSeconds": seconds(view.cluster.now_ms)}
    if name is not None:
        return when | _answer(blockers, history, _subject_named(view.cluster, history, name)).to_dict()
    groups = [group.to_dict() for group in groups_of(blockers)]
    pods, nodes = (sum(len(group[what]) for group in groups) for what in ("pods", "nodes"))
    headline = f"{counted(pods, 'pod', 'is', 'are')} pending and {counted(nodes, 'node', 'is', 'are')} blocked"
    headline = f"{headline}, with {counted(len(groups), 'cause')}." if groups else _ALL_CLEAR
    cost = view.hourly_price * (1 - view.scenario.cloud.discount)
    billed = counted(sum(node.is_billed for node in view.cluster.nodes), "node", "costs", "cost")
    return when | {
        "subject": None,
        "headline": f"{headline} Karpenter's {billed} {an_hour(cost)} ({a_month(cost)}).",
        "costHourly": round(cost / DOLLAR, 6),
        "groups": groups,
    }


def _answer(blockers: Blockers, history: ObjectHistory | None, subject: str) -> Answer:
    kind, _, name = subject.partition("/")
    if kind == "pod":
        return explain_pod(blockers, history, name)
    if kind == "node":
        return explain_node(blockers, history, name)
    if kind == "nodepool":
        return explain_pool(blockers, history, name)
    if kind == "nodeoverlay":
        return explain_overlay(blockers.view, history, name)
    if kind == "capacitybuffer":
        return explain_buffer(blockers, history, name)
    return explain_workload(blockers, history, subject)


def _subject_named(cluster: Cluster, history: ObjectHistory | None, name: str) -> str:
    """The object that a name means. Kind and namespace are optional, and existing objects win over deleted ones."""
    word, slash, rest = name.partition("/")
    wanted = f"{_KIND_OF_WORD.get(word.lower(), word)}/{rest}" if slash else name
    aliases = {
        **{key: key for key in (*cluster.workloads, *(pool.key for pool in cluster.pools.values()))},
        **{buffer.spec.key: buffer.spec.key for buffer in cluster.buffers.values()},
        **{overlay.key: overlay.key for overlay in cluster.overlays.values()},
        **{f"pod/{key}": f"pod/{key}" for key in cluster.pods},
        **{f"node/{alias}": f"node/{node.id}" for node in cluster.nodes for alias in (node.id, node.name)},
    }
    found = {subject for alias, subject in aliases.items() if {name, wanted} & {*forms_of(alias)}}
    if not found and history:
        found = _past_subjects(history, wanted)
    if not found:
        raise InputError(f"no pod, node, workload or NodePool is called {name}{suggestion(name, aliases)}")
    if len(found) > 1:
        raise InputError(f"{name} could be any of {some_of(sorted(found))}")
    return found.pop()


def _past_subjects(history: ObjectHistory, name: str) -> set[str]:
    named = {one for one in history.run.subjects_named(name) if one.startswith(("pod/", "node/", "nodepool/"))}
    if not named:
        return named
    met = {record.subject for record in history.run.records(subject=named, to_ms=history.at_ms)}
    if not met:
        raise InputError(f"{name} does not exist yet at {format_duration(history.at_ms)}")
    return met
