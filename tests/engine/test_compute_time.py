"""With `computeTime: calibrated`, slowness changes the outcome."""

from pathlib import Path

import pytest

import sim
from tests.support.builders import one_of, pool, workload
from tests.support.stories import TYPE, managed, pod, run

SPEED = Path(__file__).parents[3] / "shared" / "oracle" / "speed"


def calibrated(factor, **more):
    return {"computeTime": "calibrated", "computeFactor": factor, **more}


def one_spare_node(count):
    """Full nodes, and two that could share one. Those have the most pods, so they are tried last."""
    full = [[*managed(f"full{n}", "small"), pod(f"big{n}-0", f"full{n}", cpu=2, owner="App")] for n in range(count)]
    half = [managed(name, "small") for name in ("left", "right")]
    small = [pod(f"{name}-{n}", name, cpu="400m", owner="App") for name in ("left", "right") for n in range(2)]
    return [pool("general", one_of(TYPE, "small")), *full, *half, small]


def test_a_search_that_times_out_never_reaches_the_node_that_could_go():
    quick, slow = (run(*one_spare_node(40), karpenter=calibrated(factor)) for factor in (1, 1000))
    assert quick.figures["disruptions"]["underutilized"] == 1
    assert (slow.verdict, slow.figures["disruptions"]["underutilized"]) == ("converged", 0)
    assert "controller/single-node" in [record.subject for record in slow.of("ControllerTimedOut")]


def test_a_solve_that_times_out_launches_for_the_pods_that_it_reached():
    story = run(pool(), workload(replicas=3000), karpenter=calibrated(1000), duration="3m")
    timed_out = story.of("ControllerTimedOut")[0]
    planned = [len(r.event().pods) for r in story.of("NodeClaimCreated") if r.at_ms == timed_out.at_ms]
    assert timed_out.at_ms > 61_000
    assert 0 < sum(planned) == 3000 - timed_out.event().untried < 3000


def test_listing_every_node_slows_the_interruption_queue():
    def drained_at_ms(lookup):
        nodes = [managed(f"spot{n}", capacity="spot") for n in range(30)]
        settings = calibrated(1000, interruptionLookup=lookup)
        story = run(pool(), *nodes, karpenter=settings, timeline=[{"interrupt": {"count": 30}}], duration="10s")
        return story.of("InterruptionHandled")[-1].at_ms

    assert drained_at_ms("list") > 2 * drained_at_ms("indexed")


def test_the_time_does_not_depend_on_shortcuts():
    inputs = [*one_spare_node(12), workload(replicas=30)]
    fast, plain = (run(*inputs, karpenter=calibrated(300), engine={"shortcuts": on}) for on in (True, False))
    assert fast.records == plain.records
    assert fast.outcome.counters.longest_ms == plain.outcome.counters.longest_ms != {}


@pytest.mark.skipif(not SPEED.is_dir(), reason="the large recorded clusters are not at hand")
def test_a_thousand_recorded_nodes_time_out_before_the_one_that_can_go():
    settings = {"start": "2026-01-12T12:00:00Z", "karpenter.computeTime": "calibrated"}
    scenario = sim.load(SPEED / "consolidate-1000.json.gz", set=settings)
    assert sim.plan(scenario, expand=False, only="disrupt").to_dict()["disrupt"]["commands"] == []
