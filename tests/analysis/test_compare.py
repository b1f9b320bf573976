import functools

import sim
from sim.analysis.compare import RunComparison, RunFigure, measures_of
from sim.analysis.phrases import dollars


@functools.cache
def stuck_drift(*changes):
    return sim.run(sim.load("stuck-drift", set=dict(changes)))


def against(path, value):
    return RunComparison(stuck_drift(), stuck_drift((path, value)))


def test_runs_part_where_the_setting_first_matters():
    comparison = against("karpenter.topologyDomains", "reachable")
    assert [record.kind for record in comparison.divergence()] == ["DriftBlocked", "DisruptionStarted"]
    assert comparison.inputs() == {"karpenter.topologyDomains": ("all-pools", "reachable")}
    assert comparison.findings() == {"unreachable-domain deployment/default/metrics": (True, False)}


def test_another_lookup_gives_the_same_events():
    document = against("karpenter.domainLookup", "scan").to_dict()
    assert (document["same"], document["parting"]) == (True, None)


def test_a_changed_object_is_named_with_its_field():
    comparison = against("nodepool/monitoring:spec.weight", 10)
    assert comparison.inputs() == {"nodepool/monitoring": ("given", "changed")}
    assert comparison.divergence().differences() == {"object.weight": ("-", "10")}


def test_a_run_that_ends_first_parts_by_ending():
    divergence = against("duration", "2m").divergence()
    assert divergence.second is None
    assert divergence.to_dict()["atMs"] == 300_000


def test_a_change_is_shown_only_if_it_can_be_seen():
    cost = RunFigure("cost.total", "Cost", dollars)
    changes = [cost.change({"cost": {"total": a}}, {"cost": {"total": b}}) for a, b in ((4, 3), (0, 2), (4, 4.001))]
    assert changes == ["-$1.00 (-25%)", "+$2.00", ""]
    assert (cost.text({}), cost.change({}, {"cost": {"total": 1}})) == ("-", "")


def test_figures_that_are_zero_in_every_run_are_left_out():
    paths = {measure.path for measure in measures_of([stuck_drift().summary])}
    assert {"nodes.drifted", "pods.pending"} <= paths
    assert "pods.lost" not in paths
