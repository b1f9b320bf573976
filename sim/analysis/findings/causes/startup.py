"""Why a node is never created or initialized, and why a bound pod gets no address."""

from dataclasses import replace

from sim.analysis.cluster_view import ClusterView, owner_of
from sim.analysis.findings.finding import POOL_REQUIREMENTS, STARTUP_TAINTS, Cause, pod_field
from sim.analysis.phrases import called, counted, listed
from sim.cloud.aws.images import lacks_driver
from sim.cloud.real_nodes import HOST_NETWORK_PODS
from sim.karpenter import PlannedNodeClaim, below_min_values
from sim.kube import node_agents
from sim.kube.filters import blocking_taints
from sim.model import taints
from sim.model.nodes import NodeClaim, missing_devices
from sim.model.pod_network import CNI_NAME, POD_INTERFACE
from sim.model.resources import PODS
from sim.model.workloads import Workload
from sim.state.records import StateNode

NEVER_INITIALIZED = "never-initialized"
NO_POD_ADDRESS = "no-pod-address"
STARTUP_CODES = (NEVER_INITIALIZED, NO_POD_ADDRESS)
"""The kinds of cause that are also the codes of their findings."""

_CONSEQUENCE = "Karpenter counts on such a node for pending pods, so it launches no other, and it never consolidates it"


def stalled_cause(view: ClusterView, state: StateNode) -> Cause:
    cause = _why_stalled(view, state)
    given = [f"node/{node.name}" for node in view.stalled_in_input if node.pool == state.pool]
    return replace(cause, facts=cause.facts | {"stalledInInput": given}) if given else cause


def _why_stalled(view: ClusterView, state: StateNode) -> Cause:
    claim = state.claim
    node = state.node
    pool = f"nodepool/{state.pool}"
    assert claim and node
    lead = f"a node of NodePool {state.pool} is never initialized, because"
    if not node.ready:
        text = f"{lead} its kubelet is not Ready. {_CONSEQUENCE}"
        advice = "Check the CNI's pod on the node, and the node class's user data. Then delete the NodeClaim."
        return Cause(NEVER_INITIALIZED, pool, "spec.template.spec.nodeClassRef", text, advice)
    if kept := taints.passing(node.taints, claim.startup_taints):
        return _kept_taint(view, claim, kept, lead)
    return _missing_device(view, claim, missing_devices(claim, node), lead)


def _kept_taint(view: ClusterView, claim: NodeClaim, kept: taints.Taints, lead: str) -> Cause:
    pool = view.provider.pool_of(claim)
    key = kept[0].key
    facts = {"taints": [taint.key for taint in kept]}
    text = f"{lead} nothing removes its startup taint {listed(map(str, kept))}"
    advice = "Repair the agent that should remove the taint, or drop it from startupTaints. Then delete the node."
    where = (pool.key, STARTUP_TAINTS)
    agents = node_agents.removers_of(view.cluster, key)
    if taints.without(kept, claim.startup_taints) == kept:
        advice = "Repair the controller that should remove the taint, or take it out of the node class's user data."
        where = f"ec2nodeclass/{pool.node_class}", "spec.userData"
    elif not agents and view.cluster.daemon_sets and node_agents.has_known_agent(key):
        text += ", and the input has no DaemonSet that would"
        advice = advice.replace("Repair", "Install")
    return _naming_agent(Cause(NEVER_INITIALIZED, *where, text, advice, facts), agents, claim, kept)


def _missing_device(view: ClusterView, claim: NodeClaim, devices: tuple[str, ...], lead: str) -> Cause:
    pool = view.provider.pool_of(claim)
    names = listed(devices)
    facts = {"resources": list(devices)}
    text = f"{lead} no device plugin advertises {names} on it"
    advice = f"Run the device plugin for {names} on these nodes, with an image that has its driver (amiSelectorTerms)."
    where = f"ec2nodeclass/{pool.node_class}", "spec.amiSelectorTerms"
    if any(lacks_driver(view.cluster.node_classes.get(pool.node_class), one, view.cluster.behavior) for one in devices):
        text = f"{lead} Karpenter gave it an image that has no driver for {names}. {_CONSEQUENCE}"
        advice = "Until then, select the image by its ID."
        return Cause(NEVER_INITIALIZED, *where, text, advice, {**facts, "behavior": "matches_accelerator_images"})
    if POD_INTERFACE in devices:
        text = f"{lead} the VPC resource controller does not advertise {POD_INTERFACE} on it"
        advice = f"Set ENABLE_POD_ENI on {CNI_NAME}, and give the cluster's role AmazonEKSVPCResourceController."
        if cni := node_agents.cni_without_pod_interfaces(view.cluster):
            where = cni.key, pod_field(cni.key, "containers")
    elif not all(map(view.real_nodes.installed(claim).get, devices)):
        text += ", although a NodeOverlay promises it"
        advice = f"Run the device plugin for {names} on these nodes, or drop it from the NodeOverlay's spec.capacity."
        promising = (one for one in view.cluster.overlays.values() if one.capacity.keys() & devices)
        where = next(((one.key, "spec.capacity") for one in promising), (pool.key, POOL_REQUIREMENTS))
    plugins = [one for name in devices for one in node_agents.plugins_for(view.cluster, name)]
    return _naming_agent(Cause(NEVER_INITIALIZED, *where, text, advice, facts), plugins, claim, ())


def _naming_agent(plain: Cause, agents: list[Workload], claim: NodeClaim, kept: taints.Taints) -> Cause:
    """Blames the agent's tolerations or selector if they keep it off the node, and adds what follows from the fault."""
    node_taints = (*claim.taints, *kept)
    if not node_agents.are_kept_off(agents, claim.labels, node_taints):
        return replace(plain, text=f"{plain.text}. {_CONSEQUENCE}")
    agent = min(agents, key=lambda one: node_agents.selects_other_nodes(one, claim.labels))
    name, facts = called(agent.key), plain.facts
    if node_agents.selects_other_nodes(agent, claim.labels):
        field = "nodeSelector" if agent.template.node_rule.labels else "affinity.nodeAffinity"
        why, advice = "selects other nodes", f"Widen the {field} of {name} to these nodes."
    else:
        barring = blocking_taints(node_taints, agent.template.tolerations)
        field = "tolerations"
        facts = facts | {"untolerated": [taint.key for taint in barring]}
        shown = listed(map(str, barring))
        why, advice = f"does not tolerate {shown}", f"Give {name} a toleration of {shown}."
    text = f"{plain.text}, as {name} {why}. {_CONSEQUENCE}"
    return Cause(plain.kind, agent.key, pod_field(agent.key, field), text, advice, facts)


def address_cause(view: ClusterView, state: StateNode) -> Cause:
    limit = view.real_nodes.address_limit(state)
    pool = view.cluster.pools.get(state.pool)
    if limit is None or state.node is None:
        return Cause(NO_POD_ADDRESS, f"node/{state.name}", "", "it is waiting for an IP address", "", lasting=False)
    network, most = limit.cni.pod_network, state.node.allocatable[PODS]
    assert network
    text = (
        f"with the settings of {called(limit.cni.key)}, each {state.instance_type} has IP addresses for "
        f"{counted(limit.addresses, 'pod')}, but its maxPods is {most}, so more are bound to it and never start"
    )
    facts = {"addresses": limit.addresses, "maxPods": most, "instanceType": state.instance_type}
    node_class = view.cluster.node_classes.get(pool.node_class) if pool else None
    facts["fittingMaxPods"] = limit.addresses + HOST_NETWORK_PODS
    advice = f"Lower kubelet.maxPods to {facts['fittingMaxPods']}, or remove it."
    where = (node_class.key if node_class else f"node/{state.name}"), "spec.kubelet.maxPods"
    if node_class and node_class.kubelet.max_pods is None and network.unusable_interfaces:
        advice = f"Set settings.reservedENIs to {network.unusable_interfaces}, so that maxPods counts the same."
        where = "scenario", "cloud.reservedENIs"
        facts["reservedENIs"] = network.unusable_interfaces
    if not network.prefix_delegation:
        advice += f" On Nitro types, you can instead set ENABLE_PREFIX_DELEGATION on {called(limit.cni.key)}."
    return Cause(NO_POD_ADDRESS, *where, text, advice, facts)


def refused_claim_cause(planned: PlannedNodeClaim) -> Cause | None:
    """Why the API server would refuse the NodeClaim, or None if it would accept it."""
    short = below_min_values(planned)
    if short is None:
        return None
    whose = listed(called(owner_of(pod)) for pod in planned.pods)
    text = (
        f"NodePool {planned.pool.name} asks for minValues: {short.min_values} of {short.key}, but a node for {whose} "
        f"can only have {listed(sorted(short.values), joint='or')}. The API server refuses a NodeClaim with fewer "
        "values than its minValues, whatever the minValuesPolicy"
    )
    advice = f"Drop minValues from that requirement of NodePool {planned.pool.name}, or use another pool for {whose}."
    return Cause("refused-node-claim", planned.pool.key, POOL_REQUIREMENTS, text, advice, {"keys": [short.key]})
