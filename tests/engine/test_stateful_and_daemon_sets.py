"""StatefulSets with their volumes, and DaemonSets."""

from tests.support.builders import ZONE, A, B, pool, workload
from tests.support.stories import node, run, with_spec

DB, AGENT = {"target": "statefulset/db"}, {"target": "daemonset/agent"}
TWO_NODES = [node("one"), node("two")]


def database(replicas=3, **spec):
    return with_spec(workload("db", replicas, kind="StatefulSet"), **spec)


def agent(cpu="100m", **spec):
    return with_spec(workload("agent", cpu=cpu, kind="DaemonSet"), **spec)


def test_ordered_pods_come_one_by_one_and_go_from_the_top():
    story = run(node(), database(), timeline=[{"at": "1m", "scale": DB | {"replicas": 1}}])
    assert story.timeline("PodCreated", "PodDeleting") == [
        "0 PodCreated db-0",
        "5 PodCreated db-1",
        "10 PodCreated db-2",
        "60 PodDeleting db-2",
        "62 PodDeleting db-1",
    ]


def test_parallel_pods_do_not_wait():
    assert run(node(), database(podManagementPolicy="Parallel")).times("PodCreated") == [0, 0, 0]


def test_an_update_goes_from_the_top_down_to_the_partition():
    partitioned = database(updateStrategy={"rollingUpdate": {"partition": 1}})
    story = run(node(), partitioned, timeline=[{"at": "1m", "restart": DB}])
    assert story.timeline("PodCreated", "PodDeleting", since=60) == [
        "60 PodDeleting db-2",
        "62 PodCreated db-2",
        "67 PodDeleting db-1",
        "69 PodCreated db-1",
    ]


def test_a_pod_below_the_partition_comes_back_with_the_last_template_that_was_rolled_out():
    hold = {"spec": {"updateStrategy": {"rollingUpdate": {"partition": 1}}}}
    steps = [{"restart": DB}, {"patch": DB | {"merge": hold}}, {"restart": DB}, {"deletePod": DB}]
    story = run(node(), database(1), timeline=[{"at": f"{n}m", **step} for n, step in enumerate(steps, start=1)])
    _, rolled_out, replaced = (created.revision for created in story.values("PodCreated", "pod"))
    assert replaced == rolled_out


def test_on_delete_rolls_nothing():
    lazy = {"updateStrategy": {"type": "OnDelete"}}
    restarts = [{"at": "1m", "restart": DB}, {"at": "1m", "restart": AGENT}]
    assert run(node(), database(**lazy), agent(**lazy), timeline=restarts).times("PodDeleting") == []


def test_a_volume_brings_its_pod_back_to_the_same_zone():
    stored = database(1, volumeClaimTemplates=[{"metadata": {"name": "data"}}])
    steps = [{"at": "30s", "uncordon": {"zone": A}}, {"at": "1m", "drain": {"zone": B}}]
    story = run(pool(), node("near", zone=B), node("far", zone=A, unschedulable=True), stored, timeline=steps)
    assert story.launched(ZONE) == [B]
    assert story.placement() == {"near": 0, "far": 0, "node#1": 1}


def test_a_daemon_is_made_for_each_node_that_it_tolerates_whether_or_not_it_fits():
    tainted = node("tainted", taints=[{"key": "team", "effect": "NoSchedule"}])
    story = run(node("roomy"), node("tight", cpu=1), tainted, agent(cpu=2))
    assert story.placement() == {"roomy": 1, "tight": 0, "tainted": 0}
    assert (story.ending.outstanding, story.launched()) == ({"pending": 1}, [])


def test_a_new_node_is_sized_for_its_daemons():
    story = run(pool(), agent(), workload(cpu=2))
    assert (story.launched(), story.placement()) == (["medium"], {"node#1": 2})


def test_daemons_roll_one_node_at_a_time_and_each_only_once_it_is_gone():
    story = run(TWO_NODES, agent(), timeline=[{"at": "1m", "restart": AGENT}])
    assert (story.times("PodDeleting"), story.times("PodCreated")) == ([60, 67], [0, 0, 62, 69])


def test_daemons_with_a_surge_start_beside_the_old():
    surging = agent(updateStrategy={"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}})
    story = run(TWO_NODES, surging, timeline=[{"at": "1m", "restart": AGENT}])
    assert (story.times("PodCreated"), story.times("PodDeleting")) == ([0, 0, 60, 65], [65, 70])


def test_a_rollout_of_daemons_goes_on_when_the_node_that_held_it_up_is_gone():
    steps = [{"at": "1m", "restart": AGENT}, {"at": "2m", "delete": {"target": "node/tight"}}]
    story = run(node("tight", cpu=1), node("roomy"), agent(cpu=2), timeline=steps)
    assert story.times("PodReady") == [5, 127]


def test_a_daemon_stays_under_no_schedule_and_goes_under_no_execute():
    steps = [
        {"at": at, "taint": {"add": [{"key": "ill", "effect": effect}]}}
        for at, effect in (("1m", "NoSchedule"), ("2m", "NoExecute"))
    ]
    story = run(node(), agent(), timeline=steps)
    assert story.timeline("PodCreated", "PodDeleting") == ["0 PodCreated agent#1", "120 PodDeleting agent#1"]
