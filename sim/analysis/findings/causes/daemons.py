"""DaemonSets that run on a pool's nodes although Karpenter leaves no room for them."""

from collections.abc import Iterable, Mapping

from sim.analysis.cluster_view import ClusterView
from sim.analysis.findings.finding import Cause, pod_field
from sim.analysis.phrases import called
from sim.karpenter import NodeClaimTemplate, alternatives
from sim.model.pods import PodShape
from sim.model.resources import CPU, MEMORY, PODS, describe
from sim.model.taints import untolerated
from sim.state.cluster import Cluster


def uncounted_daemon(view: ClusterView, pool_name: str, running: Iterable[str]) -> Cause | None:
    """The cause for the largest DaemonSet in `running` that Karpenter leaves out when it sizes the pool's nodes."""
    template, keys = view.templates.get(pool_name), set(running)
    if template is None:
        return None
    for key, shape in _largest_first(daemon_shapes(view.cluster)).items():
        takes_room = CPU in shape.requests or MEMORY in shape.requests
        if key in keys and takes_room and (label := _unmet_label(template, shape)):
            return _uncounted(key, shape, pool_name, label)
    return None


def daemon_shapes(cluster: Cluster) -> dict[str, PodShape]:
    return {key: found.revisions[found.revision].shape for key, found in cluster.daemon_sets.items()}


def _largest_first(shapes: dict[str, PodShape]) -> dict[str, PodShape]:
    return dict(sorted(shapes.items(), key=lambda item: (-item[1].requests.get(CPU, 0), item[0])))


def _unmet_label(template: NodeClaimTemplate, shape: PodShape) -> str | None:
    """A label for which Karpenter believes that a DaemonSet will not run on a pool's new nodes."""
    labels = [
        template.requirements.incompatible_key(term, template.instance_types.well_known)
        for term in alternatives(shape.node_rule)
    ]
    return labels[0] if all(labels) else None


def _uncounted(key: str, shape: PodShape, pool: str, label: str) -> Cause:
    name = called(key)
    text = (
        f"{name} selects on the label {label}, which a node gets only after Karpenter has sized it. So NodePool {pool} "
        f"leaves no room for its requests ({requested(shape)})"
    )
    advice = (
        f"Remove {label} from the node selector or affinity of {name}, or select on a label that NodePool {pool} "
        "defines."
    )
    field = pod_field(key, "nodeSelector" if label in shape.node_rule.labels else "affinity.nodeAffinity")
    return Cause("uncounted-daemonset", key, field, text, advice, {"label": label, "nodePool": pool})


def daemons_on(view: ClusterView, pool_name: str) -> dict[str, PodShape]:
    """The DaemonSets that may run on a pool's new nodes, the largest first."""
    template = view.templates[pool_name]
    return {
        key: shape
        for key, shape in _largest_first(daemon_shapes(view.cluster)).items()
        if not untolerated(template.pool.taints, shape.tolerations) and not _unmet_label(template, shape)
    }


def port_conflict(owner: str, shape: PodShape, others: Mapping[str, PodShape]) -> Cause | None:
    """The cause if two workloads need the same host port. It names the one that is not a DaemonSet."""
    for key, other in others.items():
        if port := next((own for own in shape.ports if any(map(own.clashes, other.ports))), None):
            responsible = key if shape.is_daemon else owner
            text = f"{called(owner)} needs host port {port.port}, which {called(key)} already uses on the same nodes"
            advice = "Give one of the two another hostPort, or keep them on separate NodePools."
            return Cause(
                "ports", responsible, pod_field(responsible, "containers"), text, advice, {"hostPort": port.port}
            )
    return None


def requested(shape: PodShape) -> str:
    return describe({name: amount for name, amount in shape.requests.items() if name != PODS}) or "pod"
