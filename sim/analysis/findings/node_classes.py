"""NodePools that launch nothing because of their node class: it is missing, not Ready, or of another AMI family."""

from collections.abc import Iterator

from sim.analysis.findings.finding import Cause, Finding, Impact
from sim.analysis.phrases import listed
from sim.cloud.aws.images import IMAGES
from sim.inputs.diagnostics import suggestion
from sim.model.labels import OS, WINDOWS_BUILD
from sim.model.pools import NodePool
from sim.model.requirements import Requirement
from sim.state.cluster import Cluster

_CONDITIONS = {
    "AMIsReady": ("amiSelectorTerms", "finds no AMI"),
    "SubnetsReady": ("subnetSelectorTerms", "finds no subnet"),
    "SecurityGroupsReady": ("securityGroupSelectorTerms", "finds no security group"),
    "InstanceProfileReady": ("role", "gives no usable instance profile"),
    "CapacityReservationsReady": ("capacityReservationSelectorTerms", "cannot be resolved"),
    "PlacementGroupReady": ("placementGroupSelector", "finds no placement group"),
}
"""The field behind each condition of a node class, and what is wrong with it if the condition fails."""
_USUAL_WINDOWS = "Windows2022"


def missing_class_cause(cluster: Cluster, pool: NodePool) -> Cause:
    name, others = pool.node_class, sorted(cluster.node_classes)
    text = f"NodePool {pool.name} is not Ready and launches nothing, because its node class {name} does not exist"
    advice = f"Add the node class {name} to the input, or correct the pool's nodeClassRef"
    advice += suggestion(name, others) or (f" to name {listed(others, joint='or')}." if others else ".")
    facts = {"nodeClass": name}
    return Cause("missing-node-class", pool.key, "spec.template.spec.nodeClassRef.name", text, advice, facts)


def missing_classes(cluster: Cluster) -> Iterator[Finding]:
    """A finding for each pool whose node class is missing or has failed, even while other pools take its pods."""
    for pool in cluster.pools.values():
        failed = None if pool.ready else failed_class_cause(cluster, pool)
        if cause := missing_class_cause(cluster, pool) if pool.class_missing else failed:
            yield Finding("missing-node-class", pool.key, Impact.LATENT, cause, f"{cause.text}.", size=1)


def failed_class_cause(cluster: Cluster, pool: NodePool) -> Cause | None:
    """The cause if the status of the pool's node class says why it is not Ready."""
    node_class = cluster.node_classes.get(pool.node_class)
    if node_class is None or not node_class.failed_conditions:
        return None
    name, reason = node_class.failed_conditions[0]
    failed = listed(f"{kind} is False{f' ({why})' if why else ''}" for kind, why in node_class.failed_conditions)
    text = (
        f"NodePool {pool.name} is not Ready and launches nothing, because in its node class {node_class.name} {failed}"
    )
    advice = f"Read the message of the condition {name} with `kubectl describe`, and correct what it names."
    field, problem = _CONDITIONS.get(name, ("", ""))
    if field:
        text += f": its {field} {problem}"
        advice = f"Correct the {field} of node class {node_class.name}, or the tags and permissions in AWS behind it."
    facts = {"condition": name, "reason": reason, "nodePool": pool.name}
    return Cause("node-class-not-ready", node_class.key, f"spec.{field}" if field else "status", text, advice, facts)


def image_family_cause(cluster: Cluster, pool: NodePool, wanted: Requirement) -> Cause | None:
    """The cause if a pool or a pod wants another operating system than the AMI family's. The caller names which."""
    node_class = cluster.node_classes.get(pool.node_class)
    if node_class is None or wanted.key not in (OS, WINDOWS_BUILD):
        return None
    families = [family for family in (_USUAL_WINDOWS, "AL2023", *IMAGES) if wanted.has(_label_of(family, wanted.key))]
    if not families or node_class.ami_family in families:
        return None
    build = IMAGES[node_class.ami_family].windows_build
    text = (
        f"it requires {wanted}, but node class {node_class.name} has the amiFamily "
        f"{node_class.ami_family}, which to Karpenter always means {f'Windows {build}' if build else 'Linux'}"
    )
    advice = f"Use a node class with amiFamily: {families[0]} for these pods, in a NodePool of their own."
    is_in_use = any(node.pool == pool.name for node in cluster.nodes)
    facts = {"nodePool": pool.name, "amiFamily": families[0], "poolHasNodes": is_in_use}
    return Cause("ami-family", node_class.key, "spec.amiFamily", text, advice, facts)


def _label_of(family: str, key: str) -> str:
    build = IMAGES[family].windows_build
    return build if key == WINDOWS_BUILD else "windows" if build else "linux"
