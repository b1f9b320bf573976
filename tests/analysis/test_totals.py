"""The summary's totals of downtime and waiting."""

from pathlib import Path

import pytest

import sim
from tests.support.builders import pool, scale, scenario, workload

DAILY = Path(__file__).parents[1] / "experiments" / "sweep" / "daily.yaml"
WEB = "deployment/default/web"


def test_a_wait_counts_though_its_pod_is_never_bound():
    summary = sim.run(sim.load(DAILY, set={"nodepool/general:spec.limits.cpu": 16})).summary
    assert (summary["pods"]["pending"], summary["costSeconds"]) == (0, {"total": 24 * 3600})
    assert summary["availability"] == {WEB: {"downSeconds": 0, "longestWaitSeconds": 3 * 3600}}


def test_downtime_is_that_of_the_findings():
    timeline = [{"at": "1h", "drift": {"nodePool": "general"}}]
    summary = sim.run(sim.load(DAILY, set={"timeline": timeline, "deployment/web:spec.replicas": 1})).summary
    (down,) = [one["evidence"]["seconds"] for one in summary["findings"] if one["code"] == "workload-down"]
    assert summary["downSeconds"] == summary["availability"][WEB]["downSeconds"] == down > 0


def test_pod_hours_count_each_pod_while_it_is_on_a_node_and_leave_out_daemons():
    halved = scenario(scale("2h", "web", 2), duration="4h")
    found = sim.run(
        sim.load(halved, pool(), workload(replicas=4), workload("agent", cpu="100m", kind="DaemonSet"))
    ).summary
    assert found["podHours"] == {"general": pytest.approx(4 * 2 + 2 * 2, rel=0.02)}
