"""Launches that fail in a way that Karpenter only retries, until the NodeClaim times out."""

from collections.abc import Iterator

from sim.analysis.cluster_view import ClusterView
from sim.analysis.findings.finding import POOL_REQUIREMENTS, Cause, Finding, Impact
from sim.analysis.phrases import listed
from sim.cloud.aws.fleet import types_with_an_image
from sim.cloud.errors import CAPACITY_ERRORS
from sim.cloud.interface import InsufficientCapacityError, LaunchError
from sim.model.labels import ARCH
from sim.model.nodes import NodeClaim
from sim.model.pools import NodeClass, NodePool


def failing_launches(view: ClusterView) -> Iterator[Finding]:
    """A replacement that cannot launch leaves no pod pending, yet holds up all provisioning and disruption."""
    unlaunched = (node.claim for node in view.cluster.nodes if node.claim and not node.launched)
    pools = {failing_launch_cause(view, claim): view.provider.pool_of(claim) for claim in unlaunched}
    for cause, pool in pools.items():
        if cause:
            message = f"A NodeClaim cannot launch, and holds up every other: {cause.text}."
            yield Finding("failing-launch", pool.key, Impact.LATENT, cause, message, size=1)


def failing_launch_cause(view: ClusterView, claim: NodeClaim) -> Cause | None:
    """None if the NodeClaim would launch now, or would be deleted for lack of capacity."""
    try:
        view.provider.cloud.create(claim, view.karpenter.random)
    except InsufficientCapacityError:
        return None
    except LaunchError as error:
        pool = view.provider.pool_of(claim)
        outages = [one for one in view.cluster.outages if any(one.covers(*key) for key in error.tried)]
        return launch_error_cause(pool, [one.error for one in outages]) or _no_image(view, pool)
    return None


def launch_error_cause(pool: NodePool, errors: list[str]) -> Cause | None:
    """None if the errors all mean a lack of capacity."""
    if not (codes := sorted({*errors} - {*CAPACITY_ERRORS})):
        return None
    text = (
        f"EC2 refuses the launches of NodePool {pool.name} with {listed(codes)}. Karpenter does not take that for "
        f"a lack of capacity, so it tries the same offerings again, and creates no other NodeClaim meanwhile"
    )
    advice = f"Remove the cause of {listed(codes)} in the AWS account, or keep the pool away from what it affects."
    return Cause("launch-error", pool.key, POOL_REQUIREMENTS, text, advice, {"errors": codes})


def _no_image(view: ClusterView, pool: NodePool) -> Cause:
    node_class = view.cluster.node_classes.get(pool.node_class) or NodeClass(pool.node_class)
    table = view.provider.instance_types(pool)
    suited = types_with_an_image(table, node_class.images) & table.intersecting(pool.node_requirements)
    architectures = sorted(name for name, types in table.values_of(ARCH).items() if types & suited)
    facts = {"nodePool": pool.name, "amiFamily": node_class.ami_family, "architectures": architectures}
    text = (
        f"no image of EC2NodeClass {pool.node_class} suits the instance types that NodePool {pool.name} asks for, "
        f"so each launch fails and is tried again"
    )
    advice = f"Select an image for those types, or limit NodePool {pool.name} to the architectures that have one."
    return Cause("no-image", f"ec2nodeclass/{pool.node_class}", "spec.amiSelectorTerms", text, advice, facts)
