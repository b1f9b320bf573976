"""Static NodePools that lack some of their replicas, and capacity buffers that cannot be filled."""

from collections.abc import Iterator
from dataclasses import replace

from sim.analysis.findings.blockers import Blockers
from sim.analysis.findings.causes.pools import why_short_of_replicas
from sim.analysis.findings.causes.static_pools import node_limit_cause
from sim.analysis.findings.finding import Cause, Finding, Impact, pod_spec
from sim.analysis.phrases import called, counted
from sim.karpenter import StaticPoolCount, missing_static_nodes
from sim.model.resources import NODES
from sim.model.units import FOREVER
from sim.state.buffers import BufferState
from sim.state.cluster import Cluster

CODE = "missing-capacity"


def missing_capacity(blockers: Blockers) -> Iterator[Finding]:
    view = blockers.view
    for name, missing in missing_static_nodes(view.karpenter).items():
        pool = view.cluster.pools[name]
        if (cause := why_short_of_replicas(blockers.reach, pool)).lasting:
            message = f"{called(pool.key)} lacks {missing} of its {counted(pool.replicas, 'replica')}: {cause.text}."
            yield Finding(CODE, pool.key, Impact.LATENT, cause, message, missing, evidence={"missingNodes": missing})
    for buffer in view.cluster.buffers.values() if view.karpenter.settings.capacity_buffer else ():
        if finding := unfilled_buffer(blockers, buffer):
            yield finding


def unfilled_buffer(blockers: Blockers, buffer: BufferState) -> Finding | None:
    key = buffer.spec.key
    if cause := _why_no_template(blockers, buffer):
        return Finding(CODE, key, Impact.LATENT, cause, f"{called(key)} keeps no room: {cause.text}.", size=1)
    causes = [cause for pod in buffer.pods if (cause := blockers.pending.of_virtual_pod(pod)) and cause.lasting]
    if not causes:
        return None
    cause = causes[0]
    if cause.object == key:  # the field to change is in the template that the buffer refers to
        field = cause.field.replace(pod_spec(key), pod_spec(buffer.spec.source))
        cause = replace(cause, object=buffer.spec.source, field=field)
    message = f"{called(key)} has no room for {len(causes)} of its {counted(len(buffer.pods), 'pod')}: {cause.text}."
    return Finding(CODE, key, Impact.LATENT, cause, message, len(causes))


def _why_no_template(blockers: Blockers, buffer: BufferState) -> Cause | None:
    spec = buffer.spec
    if spec.template and (not spec.follows_workload or spec.source in blockers.cluster.objects):
        return None
    if not spec.source:
        text, field = "it has neither a podTemplateRef nor a scalableRef", "spec"
    elif spec.follows_workload:
        text = f"{spec.source} is no Deployment, StatefulSet or ReplicaSet that exists"
        field = "spec.scalableRef"
    else:
        text, field = f"{spec.source} does not exist", "spec.podTemplateRef"
    advice = f"Make {called(spec.key)} refer to a PodTemplate or a workload in its own namespace."
    return Cause("missing-template", spec.key, field, text, advice)


def static_pools_at_their_limit(cluster: Cluster) -> Iterator[Finding]:
    """A replacement is launched before a drifted node is deleted, so it needs room above `replicas`."""
    for pool in cluster.pools.values():
        if pool.static and pool.limits.get(NODES, FOREVER) <= pool.replicas > 0:
            limit = pool.limits[NODES]
            text = f"{called(pool.key)} has {counted(pool.replicas, 'replica')} and a limits.nodes of {limit}"
            cause = replace(node_limit_cause(StaticPoolCount.of(cluster, pool), "a replacement"), text=text)
            message = f"No drifted node would be replaced: {text}, which leaves no room for a replacement."
            yield Finding("blocked-drift", pool.key, Impact.RISK, cause, message, size=1)
