"""Each checker passes what is sound, and can fail."""

import pytest
from msgspec.structs import replace

import sim
from sim.analysis.audit.invariants import Invariants
from sim.engine import simulate
from sim.model.labels import HOSTNAME, INITIALIZED, NODE_POOL, REGISTERED, ZONE
from sim.model.nodes import Node, NodeClaim
from sim.model.pods import HostPort, Pod, PodAffinityTerm, PodShape, RequiredNodeAffinity, TopologySpreadConstraint
from sim.model.pools import Budget, NodePool
from sim.model.selectors import Selector
from sim.model.taints import Taint, Toleration
from sim.model.values import Labels, Resources
from sim.model.workloads import Pdb
from sim.state import events
from sim.state.cluster import Cluster
from sim.state.log import Record

WEB = Selector(Labels(app="web"))


class Script:
    """Nodes a1 and a2 in zone a, and b1 in zone b, to which events can be done that no controller would do."""

    def __init__(self):
        self.cluster, self.invariants = Cluster(), Invariants()
        for name in ("a1", "a2", "b1"):
            self.node(name)

    def do(self, event, **recorded):
        """Gives the problems of this event, as one text."""
        known = len(self.invariants.problems)
        self.cluster.apply(event, 10)
        self.invariants(self.cluster, event, Record.of(self.cluster.seq, 10, event, None)._replace(**recorded))
        return " ".join(self.invariants.problems[known:])

    def node(self, name, **fields):
        labels = Labels({HOSTNAME: name, ZONE: name[0], NODE_POOL: "pool", REGISTERED: "true", INITIALIZED: "true"})
        node = Node(name, labels, allocatable=Resources(cpu=4000), provider_id=name)
        self.do(events.NodeFound(NodeClaim(name, labels, provider_id=name), replace(node, **fields)))

    def create(self, app="web", cpu=100, on="", **fields):
        shape = PodShape("default", Labels(app=app), Resources(cpu=cpu), (0, 0), **fields)
        self.do(events.ShapeDefined(shape))
        self.last = f"default/{app}-{self.cluster.seq}"
        return self.do(events.PodCreated(Pod(self.last, shape.id, "uid", owner=f"rollout/default/{app}", node=on)))

    def bind(self, node, **fields):
        self.create(**fields)
        return self.do(events.PodBound(self.last, node))


@pytest.fixture
def script():
    return Script()


@pytest.mark.parametrize("name", ["spot-storm", "stuck-drift"])
def test_a_real_run_breaks_none(name):
    invariants = Invariants()
    scenario = sim.load(name, set={"karpenter.topologyDomains": "reachable"})
    assert invariants.finish(simulate(scenario, lambda _: None, observer=invariants).cluster) == []


def test_an_over_full_node(script):
    assert not script.bind("a1", cpu=4000)
    assert "over-full, with 4001m of 4 cpu" in script.bind("a1", cpu=1)


def test_taints_and_cordons(script):
    script.node("c1", taints=(Taint("gpu", "NoSchedule"), Taint("shy", "PreferNoSchedule")))
    script.node("c2", cordoned=True)
    assert not script.bind("c1", tolerations=(Toleration("gpu", "Exists"),))
    assert "does not tolerate gpu:NoSchedule" in script.bind("c1")
    assert "unschedulable" in script.bind("c2")


def test_node_affinity(script):
    rule = RequiredNodeAffinity(Labels({ZONE: "a"}))
    assert not script.bind("a1", node_rule=rule)
    assert "does not match node/b1" in script.bind("b1", node_rule=rule)


def test_host_ports(script):
    assert not script.bind("a1", ports=(HostPort(80),))
    assert not script.bind("a1", ports=(HostPort(80, "UDP"),))
    assert "already has host port 80" in script.bind("a1", ports=(HostPort(80),))


def test_a_hard_spread(script):
    spreads = (TopologySpreadConstraint(ZONE, 1, WEB),)
    assert not any(script.bind(node, spreads=spreads) for node in ("a1", "b1", "a2"))
    assert "a skew of 2" in script.bind("a1", spreads=spreads)
    assert not script.bind("a1", spreads=(TopologySpreadConstraint(ZONE, 1, WEB, hard=False),))
    assert "which node/a1 lacks" in script.bind("a1", spreads=(TopologySpreadConstraint("rack", 1, WEB),))


def test_a_spread_counts_the_domains_that_its_pod_can_use_now(script):
    pinned = {
        "node_rule": RequiredNodeAffinity(Labels({ZONE: "a"})),
        "spreads": (TopologySpreadConstraint(HOSTNAME, 1, WEB),),
    }
    assert not any(script.bind(node, **pinned) for node in ("a1", "a2", "a1", "a2"))
    script.node("a3")
    assert "a skew of 3" in script.bind("a1", **pinned)


def test_a_spread_with_too_few_domains_has_a_floor_of_zero(script):
    spreads = (TopologySpreadConstraint(ZONE, 1, WEB, min_domains=3),)
    assert not any(script.bind(node, spreads=spreads) for node in ("a1", "b1"))
    script.do(events.PodDeleting(script.last, "deleted", 1000))
    assert not script.bind("b1", spreads=spreads)
    assert "a skew of 2" in script.bind("a1", spreads=spreads)


def test_pod_affinity(script):
    terms = (PodAffinityTerm(ZONE, WEB, namespaces=("default",)),)
    assert "affinity requires" in script.bind("a1", app="cache", pod_terms=terms)
    assert not any(script.bind(node, pod_terms=terms) for node in ("a1", "a2"))
    assert "affinity requires" in script.bind("b1", pod_terms=terms)


def test_anti_affinity_binds_both_ways(script):
    terms = (PodAffinityTerm(HOSTNAME, WEB, anti=True, namespaces=("default",)),)
    assert not script.bind("a1")
    assert "anti-affinity" in script.bind("a1", app="cache", pod_terms=terms)
    assert not script.bind("a2", app="cache", pod_terms=terms)
    cache = script.last
    assert "anti-affinity" in script.bind("a2")
    script.do(events.PodRemoved(cache))
    assert not script.bind("a2")


def test_a_disruption_budget(script):
    script.do(events.ObjectApplied(NodePool("pool", budgets=(Budget("10%", ("Drifted",)),))))
    assert not script.do(events.DisruptionStarted(("a1",), "drift", "Drifted", (), 0, 0))
    assert "its budgets allow 1" in script.do(events.DisruptionStarted(("a2",), "drift", "Drifted", (), 0, 0))
    assert not script.do(events.DisruptionStarted(("b1",), "emptiness", "Empty", (), 0, 0))


@pytest.mark.parametrize("limit", [{"min_available": 2}, {"max_unavailable": 1, "given_expected": 3}])
def test_a_pdb(script, limit):
    script.do(events.ObjectApplied(Pdb("default/web", WEB, **limit)))
    for _ in range(3):
        script.bind("a1")
        script.do(events.PodReady(script.last))
    first, second, _ = script.cluster.pods
    assert not script.do(events.PodEvicted(first, "evicted", 1000))
    assert "left with 1 of the 2 healthy pods" in script.do(events.PodEvicted(second, "evicted", 1000))


def test_no_pod_is_lost_track_of(script):
    script.bind("a1")
    assert not script.do(events.NodeRemoved("a2"))
    assert f"pod/{script.last} is left on it" in script.do(events.NodeRemoved("a1"))
    assert "which is gone" in script.invariants.finish(script.cluster)[-1]
    assert "created on a node" in script.create(on="a2")
    script.create()
    script.cluster.unbound.clear()
    assert "neither pending nor on a node" in script.invariants.finish(script.cluster)[-1]


def test_a_pod_of_the_input_may_be_on_a_node_that_is_left_out():
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}, "status": {"phase": "Running"}}
    pod["spec"] = {"nodeName": "elsewhere", "containers": [{"name": "main", "image": "web"}]}
    invariants = Invariants()
    assert invariants.finish(simulate(sim.load(pod), lambda _: None, observer=invariants).cluster) == []


@pytest.mark.parametrize(
    ("recorded", "problem"),
    [
        ({"seq": 9}, "it follows event 3"),
        ({"at_ms": 9}, "earlier than the event before"),
        ({"cause": 4}, "not an earlier event"),
        ({"subject": "node/a2"}, "its payload is about node/a1"),
    ],
)
def test_events_are_in_order(script, recorded, problem):
    assert problem in script.do(events.DriftBlocked("a1", "why"), **recorded)


def test_a_static_pool_keeps_within_its_limit_and_above_its_replicas():
    cluster, invariants = Cluster(), Invariants()
    claim = NodeClaim("extra", Labels({NODE_POOL: "fixed"}))
    script = [
        events.ObjectApplied(NodePool("fixed", static=True, replicas=1, limits=Resources(nodes=0))),
        events.NodeClaimCreated(claim, ()),
        events.NodeDeleting("extra", "scaled-down"),
    ]
    for event in script:
        cluster.apply(event, 0)
        invariants(cluster, event, Record.of(cluster.seq, 0, event, None))
    assert [problem.partition("): ")[2] for problem in invariants.problems] == [
        "static nodepool/fixed has 1 NodeClaims, and its limit is 0",
        "nodepool/fixed is scaled down to 0 of its 1 replicas",
    ]
