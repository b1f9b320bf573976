"""DaemonSets that run on a pool's nodes although Karpenter leaves no room for them."""

from collections.abc import Iterable, Mapping

from sim.analysis.findings.finding import Cause, pod_field
from sim.analysis.inquiry import Inquiry
from sim.analysis.phrases import called
from sim.karpenter.scheduling.wishes import alternatives
from sim.model.pods import PodShape
from sim.model.resources import CPU, MEMORY, describe
from sim.model.taints import untolerated


def uncounted_daemon(inquiry: Inquiry, pool_name: str, running: Iterable[str]) -> Cause | None:
    """The largest such, of the DaemonSets that are known to run there."""
    daemon_sets, template = inquiry.cluster.daemon_sets, inquiry.templates.get(pool_name)
    shapes = {key: found.revisions[found.revision].shape for key in running if (found := daemon_sets.get(key))}
    for key, shape in sorted(shapes.items(), key=lambda item: (-item[1].requests.get(CPU, 0), item[0])):
        if template and (CPU in shape.requests or MEMORY in shape.requests):
            labels = [template.requirements.clash(t, template.table.well_known) for t in alternatives(shape.node_rule)]
            if all(labels):
                return _uncounted(key, shape, pool_name, labels[0] or "")
    return None


def _uncounted(key: str, shape: PodShape, pool: str, label: str) -> Cause:
    name = called(key)
    text = (
        f"{name} selects on the label {label}, which nodes get only after Karpenter has sized them, so NodePool {pool} "
        f"leaves no room for its {requested(shape)}"
    )
    advice = f"Drop {label} from what {name} selects on, or select on a label that NodePool {pool} defines."
    field = pod_field(key, "nodeSelector" if label in shape.node_rule.labels else "affinity.nodeAffinity")
    return Cause("uncounted-daemonset", key, field, text, advice, {"label": label, "nodePool": pool})


def daemons_on(inquiry: Inquiry, pool_name: str) -> dict[str, PodShape]:
    """Those that may run on a pool's new nodes, the largest first."""
    template = inquiry.templates[pool_name]
    shapes = {key: found.revisions[found.revision].shape for key, found in inquiry.cluster.daemon_sets.items()}
    return {
        key: shape
        for key, shape in sorted(shapes.items(), key=lambda item: (-item[1].requests.get(CPU, 0), item[0]))
        if not untolerated(template.pool.taints, shape.tolerations)
        and not all(template.requirements.clash(t, template.table.well_known) for t in alternatives(shape.node_rule))
    }


def port_clash(owner: str, shape: PodShape, others: Mapping[str, PodShape]) -> Cause | None:
    """Of two that want one host port, the one that is not a DaemonSet is blamed."""
    for key, other in others.items():
        if port := next((own for own in shape.ports if any(map(own.clashes, other.ports))), None):
            blamed = key if shape.is_daemon else owner
            text = f"{called(owner)} needs host port {port.port}, which {called(key)} takes on the same nodes"
            advice = "Give one of the two another hostPort, or keep them on separate NodePools."
            return Cause("ports", blamed, pod_field(blamed, "containers"), text, advice, {"hostPort": port.port})
    return None


def requested(shape: PodShape) -> str:
    return describe({name: amount for name, amount in shape.requests.items() if name != "pods"}) or "pod"
