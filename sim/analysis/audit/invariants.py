"""What must hold of every run, as one small checker for each invariant.

A checker sees the cluster just after an event, and the pod recount from just before it. It yields what is wrong.
"""

from sim.analysis.audit.bindings import Binding, Problems, check_binding
from sim.analysis.audit.recount import PodRecount
from sim.karpenter import allowed_disruptions, pool_health
from sim.model.deletion_reasons import EMPTY, SCALED_DOWN, UNDERUTILIZED
from sim.model.node_health import first_fault, repair_due_ms
from sim.model.nodes import missing_devices
from sim.model.resources import NODES, total_of
from sim.model.units import DOLLAR, format_duration, share_of
from sim.state import events
from sim.state.cluster import Cluster
from sim.state.log import Record
from sim.state.quotas import charge_of
from sim.state.records import LivePod, PdbState, StateNode

_MOST_PROBLEMS = 50


class Invariants:
    """Checks a run's invariants. Call it after each event of a run or a replay, and call `finish` at the end."""

    def __init__(self) -> None:
        self.problems: list[str] = []
        self._recount = PodRecount()
        self._billed: dict[tuple[str, ...], int] = {}
        self._last = Record(0, 0, "", "", None, "")

    def __call__(self, cluster: Cluster, event: events.Event, record: Record) -> None:
        for problem in (*in_order(self._last, record, event), *self._check(cluster, event)):
            self._note(
                f"event {record.seq} ({record.kind} {record.subject} at {format_duration(record.at_ms)}): {problem}"
            )
        self._recount.follow(cluster, event)
        self._last = record

    def finish(self, cluster: Cluster) -> list[str]:
        for pod in cluster.pods.values():
            for problem in accounted_for(cluster, pod):
                self._note(f"at the end: {problem}")
        return self.problems

    def _check(self, cluster: Cluster, event: events.Event) -> Problems:
        if isinstance(event, events.PodBound):
            yield from self._check_binding(cluster, event)
        elif isinstance(event, events.PodCreated):
            yield from created_unbound(event)
            yield from within_quotas(cluster, event)
        elif isinstance(event, events.WorkloadScaled):
            yield from within_autoscaler_bounds(cluster, event)
        elif isinstance(event, events.PodEvicted):
            yield from within_pdbs(cluster, cluster.pods[event.pod])
        elif isinstance(event, events.DisruptionStarted):
            yield from within_budgets(cluster, event)
        elif isinstance(event, events.InstanceLaunched):
            yield from self._check_bill(cluster, event)
        elif isinstance(event, events.NodeInitialized):
            yield from has_started(cluster.nodes[event.node])
        elif isinstance(event, events.DrainForced):
            yield from may_be_forced(cluster, cluster.nodes[event.node])
        elif isinstance(event, events.NodeClaimCreated):
            yield from within_node_limit(cluster, event)
        elif isinstance(event, events.NodeDeleting):
            yield from keeps_replicas(cluster, event)
        elif isinstance(event, events.NodeRemoved | events.LaunchFailed):
            yield from (f"pod/{key} is left on it" for key in sorted(self._recount.pods_on.get(event.node, ())))

    def _check_binding(self, cluster: Cluster, event: events.PodBound) -> Problems:
        state = cluster.nodes[event.node]
        if state.node is None:
            yield f"{state} has no Node to bind to"
            return
        yield from check_binding(Binding(cluster, self._recount, cluster.pods[event.pod], state, state.node))

    def _check_bill(self, cluster: Cluster, event: events.InstanceLaunched) -> Problems:
        """Only a recorded spot price changes what an offering is billed. A NodeOverlay does not."""
        node = cluster.nodes[event.node]
        offering = (node.pool, event.reservation, *node.offering)
        usual = cluster.spot_prices.get(node.offering, self._billed.setdefault(offering, event.price))
        if event.price != usual:
            yield f"it is billed {event.price / DOLLAR} dollars an hour for an offering that costs {usual / DOLLAR}"

    def _note(self, problem: str) -> None:
        if len(self.problems) < _MOST_PROBLEMS:
            self.problems.append(problem)
        elif len(self.problems) == _MOST_PROBLEMS:
            self.problems.append("and more")


def in_order(last: Record, record: Record, event: events.Event) -> Problems:
    if record.seq != last.seq + 1:
        yield f"it follows event {last.seq}"
    if record.at_ms < last.at_ms:
        yield "it is earlier than the event before it"
    if record.cause is not None and not 0 < record.cause < record.seq:
        yield f"its cause, {record.cause}, is not an earlier event"
    if record.subject != event.subject:
        yield f"its payload is about {event.subject}"


def accounted_for(cluster: Cluster, pod: LivePod) -> Problems:
    """A pod of the input may be on a node that the input leaves out."""
    if pod.node is None:
        if pod.active and not pod.spec.node and pod.key not in cluster.unbound:
            yield f"{pod} is neither pending nor on a node"
    elif not cluster.nodes.holds(pod.node) or pod.key not in pod.node.pods:
        yield f"{pod} is on {pod.node}, which is gone or does not hold it"


def within_budgets(cluster: Cluster, event: events.DisruptionStarted) -> Problems:
    """A pool's initialised nodes that are leaving or not Ready, this command's among them, are within its budgets."""
    for name in sorted({cluster.nodes[node_id].pool for node_id in event.nodes} & cluster.pools.keys()):
        nodes = [n for n in cluster.nodes if n.pool == name and n.initialized and n.claim and not n.claim.terminating]
        disrupted = sum(node.marked_for_deletion or not (node.node and node.node.ready) for node in nodes)
        allowed = allowed_disruptions(cluster.pools[name], event.reason, len(nodes), cluster.start_ms + cluster.now_ms)
        if disrupted > allowed:
            yield f"{disrupted} of nodepool/{name}'s nodes are disrupted, and its budgets allow {allowed}"


def has_started(state: StateNode) -> Problems:
    if not (state.claim and state.node and state.node.ready):
        yield "it is initialized without a Node that is Ready"
    elif missing := missing_devices(state.claim, state.node):
        yield f"it is initialized without {missing[0]}"


def may_be_forced(cluster: Cluster, state: StateNode) -> Problems:
    """A drain is forced only for failed status checks, or for a lasting fault in a pool that is mostly healthy."""
    if state.impaired_since_ms is not None:
        return
    fault = first_fault(state.node)
    if fault is None or repair_due_ms(fault) > cluster.now_ms:
        yield "it is repaired before a fault has outlasted its toleration"
    elif not (health := pool_health(cluster, state.pool)).allows_repair:
        yield f"it is repaired while {health.unhealthy} of its pool's {health.nodes} Nodes are unhealthy"


def within_node_limit(cluster: Cluster, event: events.NodeClaimCreated) -> Problems:
    """A static pool creates no NodeClaim for pods, and none beyond its `limits.nodes`."""
    pool = cluster.pools.get(cluster.nodes[event.claim.name].pool)
    if pool and pool.static:
        count = sum(node.pool == pool.name for node in cluster.nodes if node.claim)
        if count > pool.limits.get(NODES, count):
            yield f"static {pool.key} has {count} NodeClaims, and its limit is {pool.limits[NODES]}"
        if event.pods:
            yield f"static {pool.key} launches a node for pods"


def keeps_replicas(cluster: Cluster, event: events.NodeDeleting) -> Problems:
    """A static pool is never consolidated, and never scaled down below its replicas."""
    pool = cluster.pools.get(cluster.nodes[event.node].pool)
    if pool and pool.static and event.reason in (EMPTY.name, UNDERUTILIZED.name):
        yield f"a node of static {pool.key} is consolidated"
    if pool and event.reason == SCALED_DOWN.name:
        left = sum(node.pool == pool.name and not node.marked_for_deletion for node in cluster.nodes if node.claim)
        if left < pool.replicas:
            yield f"{pool.key} is scaled down to {left} of its {pool.replicas} replicas"


def within_pdbs(cluster: Cluster, evicted: LivePod) -> Problems:
    """Evicting a pod that was not Ready takes nothing from a PDB."""
    if not evicted.ready or evicted.phase_pending:
        return
    for pdb in cluster.pdbs.values():
        if pdb.spec.namespace == evicted.shape.namespace and evicted.key in pdb.pods:
            healthy = sum(pod.healthy for pod in pdb.pods.values())
            needed = _needed(pdb, evicted)
            if healthy < needed:
                yield f"PDB {pdb.spec.name} is left with {healthy} of the {needed} healthy pods that it needs"


def _needed(pdb: PdbState, evicted: LivePod) -> int:
    """An owner that is not modelled is taken to want the pods that it had before the eviction."""
    spec = pdb.spec
    owners = {pod.workload for pod in pdb.pods.values() if pod.workload}
    unmodelled = {owner for owner in owners if owner.spec is None}
    expected = sum(owner.desired for owner in owners)
    if any(owner is evicted.workload and not owner.deleted for owner in unmodelled):
        expected += 1
    if spec.given_expected and unmodelled:
        expected = spec.given_expected
    if spec.max_unavailable is not None:
        return expected - share_of(spec.max_unavailable, expected, round_up=True)
    return share_of(spec.min_available or 0, expected, round_up=True)


def created_unbound(event: events.PodCreated) -> Problems:
    if event.pod.node and not event.given:
        yield "it is created on a node, and so passes no check of a binding"


def within_quotas(cluster: Cluster, event: events.PodCreated) -> Problems:
    """A controller's new pod takes no quota above its limit. It is recounted from the pods."""
    pod = cluster.pods[event.pod.key]
    if event.given or not (pod.workload and pod.workload.spec) or pod.spec.member:
        return
    for quota in (one for one in cluster.quotas.get(pod.shape.namespace, {}).values() if one.covers(pod.shape)):
        shapes = (other.shape for other in cluster.pods.values() if other.shape.namespace == pod.shape.namespace)
        used = total_of(map(charge_of, filter(quota.covers, shapes)))
        for name, most in quota.spec.hard.items():
            if charge_of(pod.shape).get(name) and used[name] > most:
                yield f"it takes {name} above the limit of {quota.spec.key}"


def within_autoscaler_bounds(cluster: Cluster, event: events.WorkloadScaled) -> Problems:
    spec = cluster.workloads[event.workload].spec
    if event.by and spec and (autoscaler := spec.autoscaler):
        is_idle = autoscaler.keda is not None and event.replicas == autoscaler.keda.idle_replicas
        if not (is_idle or autoscaler.min_replicas <= event.replicas <= autoscaler.max_replicas):
            yield f"{event.replicas} replicas are outside the bounds of {event.by}"
