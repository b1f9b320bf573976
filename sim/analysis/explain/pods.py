"""Why a pod is pending, or why it was evicted."""

from collections.abc import Iterator

from sim.analysis.cluster_view import ClusterView, owner_of
from sim.analysis.constraints.counts import Constraint
from sim.analysis.constraints.reach import PoolNeeds, PoolReach
from sim.analysis.constraints.unlaunchable import counts_for_karpenter
from sim.analysis.explain.answer import Answer
from sim.analysis.explain.object_history import ObjectHistory
from sim.analysis.findings.blockers import Blockers
from sim.analysis.findings.causes.startup import address_cause
from sim.analysis.phrases import called, counted, listed, pools_called
from sim.model.labels import HOSTNAME
from sim.model.units import format_duration, format_rounded_duration
from sim.state.log import Record
from sim.state.records import LivePod

_ENDS = {"PodEvicted": "was evicted", "PodDeleting": "was deleted", "PodLost": "was lost", "PodSucceeded": "finished"}


def explain_pod(blockers: Blockers, history: ObjectHistory | None, key: str) -> Answer:
    subject, pod = f"pod/{key}", blockers.cluster.pods.get(key)
    records = history.records(subject) if history else []
    endings = [record for record in records if record.kind in _ENDS]
    if pod and pod.active:
        answer = _pending(blockers, pod) if key in blockers.cluster.unbound else _running(blockers, pod)
    elif endings:
        answer = Answer(subject, f"pod {key} {_ENDS[endings[-1].kind]} at {format_duration(endings[-1].at_ms)}.")
    else:
        answer = Answer(subject, f"pod {key} is {'terminating' if pod else 'gone'}.")
    if history and endings and endings[-1].kind != "PodSucceeded":
        answer.add(f"Why it {_ENDS[endings[-1].kind]}", history.chain_to(_first_of_last_end(records, endings)))
    return answer.add("History", history.describe(records) if history else ())


def _first_of_last_end(records: list[Record], endings: list[Record]) -> Record:
    """The event that began the end of the last pod of this name.

    A StatefulSet's pods reuse their names, and a pod ends twice if a deadline cuts its eviction short.
    """
    born = max(r.seq for r in records if r.kind == "PodCreated" and r.seq < endings[-1].seq)
    return next(record for record in endings if record.seq > born)


def _running(blockers: Blockers, pod: LivePod) -> Answer:
    node = pod.node
    where = f"node {node.name} ({', '.join(filter(None, node.offering))})" if node else f"node {pod.spec.node}"
    answer = Answer(f"pod/{pod.key}", f"pod {pod.key} is {'ready' if pod.ready else 'not ready'} on {where}.")
    if node and pod.lacks_address:
        answer.cause = address_cause(blockers.view, node)
        answer.headline += f" It has no IP address: {answer.cause.text}."
    elif node and (node.deleting or node.draining) and (blocked_by := blockers.of_eviction(node, pod)):
        answer.headline += f" Its node is draining, but {blocked_by.cause.text}."
        answer.cause = blocked_by.cause
    return answer


def _pending(blockers: Blockers, pod: LivePod) -> Answer:
    view, cause = blockers.view, blockers.pending.of_pod(pod)
    waited = format_rounded_duration(view.cluster.now_ms - pod.spec.created_ms)
    answer = Answer(f"pod/{pod.key}", f"pod {pod.key} has been pending for {waited}: {cause.text}.", cause)
    answer.add("kube-scheduler", _rejections(view, pod))
    refusals = view.provisioning.failures.get(pod, ())
    answer.add("Karpenter", (f"NodePool {r.pool}: {r}" if r.pool else str(r) for r in refusals))
    for index, spread in enumerate(pod.shape.spreads):
        if spread.hard and spread.key != HOSTNAME:
            title = f"Its spread over {spread.key}, with maxSkew {spread.max_skew}"
            answer.add(title, _domain_lines(blockers.reach, Constraint(owner_of(pod), index, pod.shape)))
    return answer


def _rejections(view: ClusterView, pod: LivePod) -> Iterator[str]:
    total = len(view.cluster.nodes.by_name)
    feasible = view.scheduler.feasible(pod).bit_count()
    yield f"{feasible} of {counted(total, 'node')} can take it"
    for reason, nodes in view.scheduler.rejections(pod).items():
        yield f"{counted(len(nodes), 'node')} {reason}: {listed(node.name for node in nodes)}"


def _domain_lines(reach: PoolReach, constraint: Constraint) -> Iterator[str]:
    """Each domain that Karpenter counts, with the pools behind it."""
    key, name = constraint.source.key, called(constraint.subject)
    suppliers = reach.view.karpenter.domains.suppliers(key)
    launchable = reach.launchable(PoolNeeds.of(constraint.shape), key)
    for domain, count in counts_for_karpenter(reach, constraint).items():
        pools = [pool.name for pool in suppliers.get(domain, ())]
        behind = f"offered by {pools_called(pools)}" if pools else "known only from existing nodes"
        unlaunchable = "" if domain in launchable else f"; nothing can be launched there for {name}"
        yield f"{domain}: {counted(count, 'pod')}, {behind}{unlaunchable}"
