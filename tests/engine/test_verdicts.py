"""The four verdicts, and what is said beside them."""

import pytest

import sim
from tests.support.builders import RUNS, pool, scale, workload
from tests.support.stories import Story, load, managed, run

WITH_AND_WITHOUT_A_DURATION = pytest.mark.parametrize("limit", [{}, {"duration": "1h"}], ids=["open-ended", "1h"])


@WITH_AND_WITHOUT_A_DURATION
def test_converged(limit):
    story = run(pool(), workload(), **limit)
    assert (story.verdict, story.ending.outstanding, story.ending.work) == ("converged", {}, [])
    assert story.ending.last_change_ms == story.of("PodReady")[0].at_ms


@WITH_AND_WITHOUT_A_DURATION
def test_stuck_costs_few_events_however_long_it_lasts(limit):
    story = run(pool(), workload(cpu=100), **limit)
    assert (story.verdict, story.ending.outstanding) == ("stuck", {"pending": 1})
    assert story.timeline("ProvisioningFailed") == ["1 ProvisioningFailed web#1"]
    assert story.records[-1].kind == "ProvisioningFailed"


@WITH_AND_WITHOUT_A_DURATION
def test_oscillating_on_a_pod_that_makes_its_node_look_empty(limit):
    worthless = workload(annotations={"controller.kubernetes.io/pod-deletion-cost": "-2147483647"})
    story = run(pool(), worthless, **limit)
    assert story.verdict == "oscillating"
    assert 100_000 < story.ending.loop.period_ms < 140_000
    assert 24 * 0.1 < story.ending.loop.dollars_a_day < 24 * 0.2


@pytest.mark.parametrize("limit", [{"duration": "10s"}, {"settle": "10s"}])
def test_unsettled(limit):
    story = run(pool(), workload(), **limit)
    assert (story.verdict, story.ending.end_ms) == ("unsettled", 10_000)
    assert story.ending.work == [f"{story.of('InstanceLaunched')[0].subject} registers in 13s"]


@pytest.mark.parametrize("duration", ["2s", "100s", "192s", "1h"])
def test_launches_that_keep_failing_are_not_work(duration):
    assert run(pool(), workload(), timeline=[{"outage": {}}], duration=duration).verdict == "stuck"


def test_a_launch_that_the_next_pass_would_make_is_work_despite_an_outage_elsewhere():
    timeline = [{"outage": {"zone": "us-east-1c"}}, {"at": "20s", "apply": [pool()]}]
    story = run(workload(), pool("none", limits={"cpu": 0}), timeline=timeline, duration="20500ms")
    assert (story.verdict, story.ending.work) == ("unsettled", ["a launch for pending pods"])


def test_waves_of_expiry_are_no_oscillation():
    story = run(pool(template={"expireAfter": "10m"}), workload(), duration="65m")
    assert (story.figures["disruptions"]["expired"], story.verdict) == (6, "converged")


def test_a_timer_is_waited_for_without_a_duration_and_named_with_one():
    inputs, steps = (pool(consolidateAfter="1h"), managed("old"), workload()), [scale("1m", "web", 0)]
    assert run(*inputs, timeline=steps).placement() == {}
    cut_short = run(*inputs, timeline=steps, duration="11m")
    assert (cut_short.verdict, cut_short.ending.end_ms) == ("converged", 660_000)
    assert [timer.partition(" in ")[0] for timer in cut_short.ending.timers] == ["consolidateAfter of node/old ends"]


def test_expiry_is_named_and_not_waited_for():
    story = run(pool(), workload())
    assert [timer.split()[1:3] for timer in story.ending.timers] == [["expires", "in"]]


def test_the_recorded_launch_loop_is_oscillating_given_time():
    loaded = sim.load(RUNS / "daemonset-late-label-loop.yaml", set={"duration": "2h"})
    assert Story(loaded).verdict == "oscillating"


@pytest.mark.parametrize(
    ("inputs", "named"),
    [
        ([workload(resourceClaims=[{"name": "gpu", "resourceClaimName": "gpu"}])], "deployment/default/web"),
    ],
)
def test_what_is_not_modelled_is_named_with_its_object(inputs, named):
    assert named in " ".join(sim.run(load(pool(), inputs)).summary["unmodelled"])
