"""Why a pod is pending, or why it went."""

from collections.abc import Iterator

from sim.analysis.cluster_view import ClusterView, owner_of
from sim.analysis.constraints.counts import Constraint
from sim.analysis.constraints.reach import PoolNeeds, PoolReach
from sim.analysis.constraints.unlaunchable import counts_for_karpenter
from sim.analysis.explain.answer import Answer
from sim.analysis.explain.object_history import ObjectHistory, told
from sim.analysis.findings.blockers import Blockers
from sim.analysis.phrases import called, counted, listed, pools_called
from sim.model.labels import HOSTNAME
from sim.model.units import format_duration
from sim.state.log import Record
from sim.state.records import LivePod

_ENDS = {"PodEvicted": "was evicted", "PodDeleting": "was deleted", "PodLost": "was lost", "PodSucceeded": "finished"}


def explain_pod(obstacles: Blockers, story: ObjectHistory | None, key: str) -> Answer:
    subject, pod = f"pod/{key}", obstacles.cluster.pods.get(key)
    records = story.records(subject) if story else []
    endings = [record for record in records if record.kind in _ENDS]
    if pod and pod.active:
        answer = _pending(obstacles, pod) if key in obstacles.cluster.unbound else _running(obstacles, pod)
    elif endings:
        answer = Answer(subject, f"pod {key} {_ENDS[endings[-1].kind]} at {format_duration(endings[-1].at_ms)}.")
    else:
        answer = Answer(subject, f"pod {key} is {'terminating' if pod else 'gone'}.")
    if story and endings and endings[-1].kind != "PodSucceeded":
        answer.add(f"Why it {_ENDS[endings[-1].kind]}", story.chain_to(_first_of_last_end(records, endings)))
    return answer.add("History", told(records))


def _first_of_last_end(records: list[Record], endings: list[Record]) -> Record:
    """The event that began the end of the last pod of this name.

    A StatefulSet's pods reuse their names, and a pod ends twice if a deadline cuts its eviction short.
    """
    born = max(r.seq for r in records if r.kind == "PodCreated" and r.seq < endings[-1].seq)
    return next(record for record in endings if record.seq > born)


def _running(obstacles: Blockers, pod: LivePod) -> Answer:
    node = pod.node
    where = f"node {node.name} ({', '.join(filter(None, node.offering))})" if node else f"node {pod.spec.node}"
    answer = Answer(f"pod/{pod.key}", f"pod {pod.key} is {'ready' if pod.ready else 'not ready'} on {where}.")
    if node and (node.deleting or node.draining) and (blame := obstacles.of_eviction(node, pod)):
        answer.headline += f" Its node is draining, but {blame.cause.text}."
        answer.cause = blame.cause
    return answer


def _pending(obstacles: Blockers, pod: LivePod) -> Answer:
    inquiry, cause = obstacles.inquiry, obstacles.of_pod(pod)
    waited = format_duration(inquiry.cluster.now_ms - pod.spec.created_ms)
    answer = Answer(f"pod/{pod.key}", f"pod {pod.key} has been pending for {waited}: {cause.text}.", cause)
    answer.add("kube-scheduler", _rejections(inquiry, pod))
    refusals = inquiry.provisioning.failures.get(pod, ())
    answer.add("Karpenter", (f"NodePool {r.pool}: {r}" if r.pool else str(r) for r in refusals))
    for index, spread in enumerate(pod.shape.spreads):
        if spread.hard and spread.key != HOSTNAME:
            title = f"Its spread over {spread.key}, with maxSkew {spread.max_skew}"
            answer.add(title, _domain_lines(obstacles.reach, Constraint(owner_of(pod), index, pod.shape)))
    return answer


def _rejections(inquiry: ClusterView, pod: LivePod) -> Iterator[str]:
    total, feasible = len(inquiry.cluster.nodes.by_name), inquiry.scheduler.feasible(pod).bit_count()
    yield f"{feasible} of {counted(total, 'node')} can take it"
    for reason, nodes in inquiry.scheduler.rejections(pod).items():
        yield f"{counted(len(nodes), 'node')} {reason}: {listed(node.name for node in nodes)}"


def _domain_lines(reach: PoolReach, constraint: Constraint) -> Iterator[str]:
    """Each domain that Karpenter counts, with the pools behind it."""
    key, name = constraint.source.key, called(constraint.subject)
    suppliers = reach.inquiry.karpenter.domains.suppliers(key)
    launchable = reach.launchable(PoolNeeds.of(constraint.shape), key)
    for domain, count in counts_for_karpenter(reach, constraint).items():
        pools = [pool.name for pool in suppliers.get(domain, ())]
        behind = f"supplied by {pools_called(pools)}" if pools else "known only from existing nodes"
        barren = "" if domain in launchable else f"; nothing can be launched there for {name}"
        yield f"{domain}: {counted(count, 'pod')}, {behind}{barren}"
