"""The summary's totals of downtime and waiting."""

from pathlib import Path

import sim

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
