"""Decides which new nodes keep a startup taint, or lack a device."""

from typing import NamedTuple

from sim.cloud.aws.images import lacks_driver
from sim.engine.core import Engine
from sim.kube import node_agents
from sim.model.labels import NODE_POOL
from sim.model.nodes import NodeClaim
from sim.model.pod_network import POD_INTERFACE
from sim.model.resources import is_device
from sim.model.taints import Taints
from sim.model.timeline import NeverInitialize
from sim.model.units import format_duration
from sim.model.workloads import Workload
from sim.state.records import StateNode


class StartupFault(NamedTuple):
    """What a starting node's agents fail to do."""

    taints: Taints = ()
    """Those that nothing removes."""
    devices: tuple[str, ...] = ()
    """The resources that nothing advertises."""


NO_FAULT = StartupFault()


class StartupFaults:
    """The faults of new nodes. A node starts well unless the timeline or the input's DaemonSets show otherwise."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._cluster = engine.cluster
        self._initial = engine.scenario.initial
        self._ordered: list[tuple[NeverInitialize, int]] = []
        """Each action of the timeline, with the number of nodes that it has yet to affect."""

    def order(self, action: NeverInitialize) -> None:
        self._ordered.append((action, action.count))

    def warn_of_unused_orders(self) -> None:
        for action, left in self._ordered:
            if left == action.count:
                needs = f"asked for {action.resource}" if action.resource else "had a startup taint or a device"
                nodes = f"node of NodePool {action.node_pool}" if action.node_pool else "node"
                why = f"no {nodes} that started later {needs}"
                self._engine.warn(f"neverInitialize at {format_duration(action.at_ms)} had no effect", why)

    def of(self, claim: NodeClaim) -> StartupFault:
        devices = [name for name, count in claim.requests.items() if count and is_device(name)]
        for position, (action, left) in enumerate(self._ordered):
            if left and (fault := _ordered_fault(action, claim, devices)) != NO_FAULT:
                self._ordered[position] = action, left - 1
                return fault
        missing = tuple(name for name in devices if not self._is_advertised(claim, name))
        return StartupFault(self._kept(claim, claim.startup_taints), missing)

    def left_after(self, agent: Workload, node: StateNode, fault: StartupFault) -> StartupFault:
        """What remains of a fault once this DaemonSet has been applied."""
        claim = node.claim
        assert claim

        def handles(name: str, taints: Taints) -> bool:
            if name == POD_INTERFACE:
                return bool(agent.pod_network and agent.pod_network.pod_interfaces)
            is_its_own = agent in node_agents.agents_for(self._cluster, name)
            return is_its_own and not node_agents.are_kept_off([agent], claim.labels, (*claim.taints, *taints))

        left = tuple(taint for taint in fault.taints if not handles(taint.key, fault.taints))
        return StartupFault(
            left if left == fault.taints else self._kept(claim, left),
            tuple(name for name in fault.devices if not handles(name, ())),
        )

    def _kept(self, claim: NodeClaim, taints: Taints) -> Taints:
        """An agent must tolerate every startup taint that is still there, so two agents can wait for each other."""
        left = tuple(taint for taint in taints if not self._is_removed(claim, taint.key, taints))
        return left if left == taints else self._kept(claim, left)

    def _is_removed(self, claim: NodeClaim, key: str, beside: Taints) -> bool:
        agents = node_agents.removers_of(self._cluster, key)
        is_known = node_agents.has_known_agent(key)
        if not agents:
            return not (is_known and self._lists_every_daemon_set()) or self._was_removed_before(key)
        if not node_agents.are_kept_off(agents, claim.labels, (*claim.taints, *beside)):
            return True
        # A name is a weak sign: if the taint went while these DaemonSets were as they are, another removes it.
        return not is_known and self._was_removed_before(key) and all(one in self._initial.objects for one in agents)

    def _was_removed_before(self, key: str) -> bool:
        started = (one for one in self._initial.claims if one.initialized_ms is not None)
        return any(taint.key == key for one in started for taint in one.startup_taints)

    def _is_advertised(self, claim: NodeClaim, resource: str) -> bool:
        cluster, real = self._cluster, self._engine.real_nodes
        samples = real.samples_of(claim.labels.get(NODE_POOL, ""))
        if any(sample.allocatable.get(resource) for sample in samples) or self._is_built_in(claim, resource):
            return True
        node_class = self._engine.provider.pool_of(claim).node_class
        if lacks_driver(cluster.node_classes.get(node_class), resource, cluster.behavior):
            self._engine.assume(f"node class {node_class} selects its images by the al2023 alias")
            return False
        if resource == POD_INTERFACE:
            return node_agents.cni_without_pod_interfaces(cluster) is None
        if node_agents.are_kept_off(node_agents.plugins_for(cluster, resource), claim.labels, claim.taints):
            return False
        is_promised = not real.installed(claim).get(resource)
        if node_agents.may_have_plugin(cluster, resource) or not (is_promised or node_agents.has_known_agent(resource)):
            return True
        breaks_promise = is_promised and (node_agents.has_only_networking(cluster) or (samples and cluster.daemon_sets))
        if breaks_promise or self._lists_every_daemon_set():
            return any(node.allocatable.get(resource) for node in self._initial.nodes)
        if is_promised:
            self._engine.assume(f"a device plugin advertises {resource}, which only a NodeOverlay promises")
        return True

    def _lists_every_daemon_set(self) -> bool:
        """Only a dump does. A team's manifests often leave out what Helm or an add-on installs."""
        return bool(self._initial.nodes) and node_agents.has_networking(self._cluster)

    def _is_built_in(self, claim: NodeClaim, resource: str) -> bool:
        """The kubelet reports huge pages. Bottlerocket includes NVIDIA's plugin, and EKS Auto Mode each one of AWS."""
        pool = self._engine.provider.pool_of(claim)
        if pool.node_class_label.startswith("eks.amazonaws.com/") and node_agents.has_known_agent(resource):
            return True
        node_class = self._cluster.node_classes.get(pool.node_class)
        is_bottlerocket = node_class is not None and node_class.ami_family == "Bottlerocket"
        return "/" not in resource or (is_bottlerocket and resource.startswith("nvidia.com/"))


def _ordered_fault(action: NeverInitialize, claim: NodeClaim, devices: list[str]) -> StartupFault:
    if action.node_pool not in ("", claim.labels.get(NODE_POOL)):
        return NO_FAULT
    if action.resource:
        return StartupFault(devices=tuple(name for name in devices if name == action.resource))
    return StartupFault(claim.startup_taints, () if claim.startup_taints else tuple(devices))
