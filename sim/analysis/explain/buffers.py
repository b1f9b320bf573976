"""A short account of a capacity buffer."""

from collections.abc import Iterator

from sim.analysis.cluster_view import ClusterView
from sim.analysis.explain.answer import Answer
from sim.analysis.explain.object_history import ObjectHistory, describe_events
from sim.analysis.findings.blockers import Blockers
from sim.analysis.findings.causes.daemons import requested
from sim.analysis.findings.feature_gates import CAPACITY_BUFFERS, gate_off_cause
from sim.analysis.findings.missing_capacity import unfilled_buffer
from sim.analysis.phrases import called, counted
from sim.state.buffers import BufferState


def explain_buffer(blockers: Blockers, history: ObjectHistory | None, name: str) -> Answer:
    view, buffer = blockers.view, blockers.cluster.buffers[name]
    key = buffer.spec.key
    if not view.karpenter.settings.capacity_buffer:
        cause = gate_off_cause(CAPACITY_BUFFERS, view.cluster)
        return Answer(key, f"{called(key)} has no effect: {cause.text}.", cause)
    if finding := unfilled_buffer(blockers, buffer):
        answer = Answer(key, finding.message, finding.cause)
    else:
        size = f" ({requested(buffer.shape)})" if buffer.shape else ""
        like = f"like those of {buffer.spec.source}{size}"
        answer = Answer(key, f"{called(key)} keeps room for {counted(len(buffer.pods), 'pod')} {like}.")
    answer.add("Where the room is", _places(view, buffer))
    return answer.add("Changes to it", describe_events(history.records(key), most=10) if history else ())


def _places(view: ClusterView, buffer: BufferState) -> Iterator[str]:
    own, results = set(buffer.pods), view.provisioning
    places = [
        *(
            (f"node {node.name}{'' if node.initialized else ', which is starting'}", pods)
            for node, pods in results.existing.items()
        ),
        *((f"a node that NodePool {claim.pool.name} has yet to launch", claim.pods) for claim in results.claims),
    ]
    for place, pods in places:
        if count := len(own.intersection(pods)):
            yield f"{counted(count, 'pod')} on {place}"
