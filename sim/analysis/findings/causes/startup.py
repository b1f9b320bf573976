"""Why a node is never created or initialized, and why a bound pod gets no address."""

from sim.analysis.cluster_view import ClusterView, owner_of
from sim.analysis.findings.finding import POOL_REQUIREMENTS, Cause, pod_field
from sim.analysis.phrases import called, counted, listed
from sim.karpenter import PlannedNodeClaim, below_min_values
from sim.kube import node_agents
from sim.model import taints
from sim.model.nodes import NodeClaim, missing_devices
from sim.model.resources import PODS
from sim.model.workloads import Workload
from sim.state.records import StateNode

NEVER_INITIALIZED = "never-initialized"
NO_POD_ADDRESS = "no-pod-address"
STARTUP_CODES = (NEVER_INITIALIZED, NO_POD_ADDRESS)
"""The kinds of cause that are also the codes of their findings."""

_CONSEQUENCE = "Karpenter counts on such a node for pending pods, so it launches no other, and it never consolidates it"


def stalled_cause(view: ClusterView, state: StateNode) -> Cause:
    claim, node, pool = state.claim, state.node, f"nodepool/{state.pool}"
    assert claim and node
    lead = f"a node of NodePool {state.pool} is never initialized, because"
    if not node.ready:
        text = f"{lead} its kubelet is not Ready. {_CONSEQUENCE}"
        advice = "Check the CNI's pod on the node, and the node class's user data. Then delete the NodeClaim."
        return Cause(NEVER_INITIALIZED, pool, "spec.template.spec.nodeClassRef", text, advice)
    if kept := taints.passing(node.taints, claim.startup_taints):
        text = f"{lead} nothing removes its startup taint {listed(map(str, kept))}"
        agents = node_agents.agents_for(view.cluster, kept[0].key)
        advice = "Repair the agent that should remove the taint, or drop it from startupTaints. Then delete the node."
        facts = {"taints": [taint.key for taint in kept]}
        plain = Cause(NEVER_INITIALIZED, pool, "spec.template.spec.startupTaints", text, advice, facts)
        return _naming_agent(plain, agents, (*claim.taints, kept[0]))
    return _missing_device(view, claim, missing_devices(claim, node), lead)


def _missing_device(view: ClusterView, claim: NodeClaim, devices: tuple[str, ...], lead: str) -> Cause:
    pool, names = view.provider.pool_of(claim), listed(devices)
    text = f"{lead} no device plugin advertises {names} on it"
    advice = f"Run the device plugin for {names} on these nodes, with an image that has its driver (amiSelectorTerms)."
    where = f"ec2nodeclass/{pool.node_class}", "spec.amiSelectorTerms"
    if not all(map(view.real_nodes.installed(claim).get, devices)):
        text += ", although a NodeOverlay promises it"
        advice = f"Run the device plugin for {names} on these nodes, or drop it from the NodeOverlay's spec.capacity."
        where = pool.key, POOL_REQUIREMENTS
    plain = Cause(NEVER_INITIALIZED, *where, text, advice, {"resources": list(devices)})
    plugins = [one for name in devices for one in node_agents.plugins_for(view.cluster, name)]
    return _naming_agent(plain, plugins, claim.taints)


def _naming_agent(plain: Cause, agents: list[Workload], node_taints: taints.Taints) -> Cause:
    """Blames the agent's tolerations if they keep it off the node, and adds what follows from the fault."""
    if not node_agents.are_kept_off(agents, node_taints):
        return Cause(plain.kind, plain.object, plain.field, f"{plain.text}. {_CONSEQUENCE}", plain.advice, plain.facts)
    key = agents[0].key
    barring = listed(map(str, taints.untolerated(node_taints, agents[0].template.tolerations)))
    text = f"{plain.text}, as {called(key)} does not tolerate {barring}. {_CONSEQUENCE}"
    advice = f"Give {called(key)} a toleration of {barring}."
    return Cause(plain.kind, key, pod_field(key, "tolerations"), text, advice, plain.facts)


def address_cause(view: ClusterView, state: StateNode) -> Cause:
    limit, pool = view.real_nodes.address_limit(state), view.cluster.pools.get(state.pool)
    if limit is None or state.node is None:
        return Cause(NO_POD_ADDRESS, f"node/{state.name}", "", "it is waiting for an IP address", "", lasting=False)
    network, most = limit.cni.pod_network, state.node.allocatable[PODS]
    assert network
    text = (
        f"with the settings of {called(limit.cni.key)}, each {state.offering[0]} has IP addresses for "
        f"{counted(limit.addresses, 'pod')}, but its maxPods is {most}, so more are bound to it and never start"
    )
    facts = {"addresses": limit.addresses, "maxPods": most, "instanceType": state.offering[0]}
    node_class = view.cluster.node_classes.get(pool.node_class) if pool else None
    advice = f"Lower kubelet.maxPods to {limit.addresses + 2}, or remove it."
    where = (node_class.key if node_class else f"node/{state.name}"), "spec.kubelet.maxPods"
    if node_class and node_class.kubelet.max_pods is None and network.unusable_interfaces:
        advice = f"Set settings.reservedENIs to {network.unusable_interfaces}, so that maxPods counts the same."
        where = "scenario", "cloud.reservedENIs"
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
