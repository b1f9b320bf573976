"""The HPA's arithmetic, on the kinds of case that Kubernetes tests its own controller with."""

import pytest

from sim.kube.autoscaling.behavior import ScalingHistory, held_until_ms, next_replicas
from sim.kube.autoscaling.replicas import PodGroup, PodGroups, for_average_value, for_pod_metric, for_total_value
from sim.model.autoscalers import SCALE_DOWN, SCALE_UP, Autoscaler, Metric, ScalingBehavior, ScalingPolicy, ScalingRules
from sim.model.units import FOREVER

USUAL = ScalingBehavior()
NOW = 1_000_000


def recommended(metric, samples, unready=0, missing=0, current=None, rules=USUAL):
    """Each pod requests 1,000."""
    groups = PodGroups(*(PodGroup(count, 1000 * count) for count in (len(samples), unready, missing)))
    return for_pod_metric(metric, sum(samples), groups, current or len(samples) + unready + missing, rules)


@pytest.mark.parametrize(
    ("target", "samples", "others", "expected"),
    [
        pytest.param(30, [300, 500, 700], {}, 5, id="up"),
        pytest.param(30, [500, 700], {"unready": 1}, 4, id="an unready pod damps growth"),
        pytest.param(30, [400], {"unready": 2}, 3, id="unready pods would reverse growth"),
        pytest.param(50, [100, 300, 500, 250, 250], {}, 3, id="down"),
        pytest.param(30, [100, 300, 200], {"unready": 2}, 2, id="unready pods stay out of a scale-down"),
        pytest.param(100, [1010, 1030, 1020], {}, 3, id="within tolerance"),
        pytest.param(50, [559] * 10, {}, 10, id="utilization is cut to a whole percent"),
        pytest.param(50, [560] * 10, {}, 12, id="just above tolerance"),
        pytest.param(50, [450] * 10, {}, 10, id="at the lower tolerance"),
        pytest.param(100, [400, 95], {"missing": 2}, 3, id="missing pods count as fully used on the way down"),
        pytest.param(300, [200, 200, 200], {"missing": 2}, 3, id="or as at a target above 100%"),
        pytest.param(100, [1000], {"missing": 1}, 2, id="missing pods at the target"),
        pytest.param(100, [1900], {"missing": 1}, 2, id="missing pods bring it within tolerance"),
        pytest.param(50, [100], {"missing": 1}, 2, id="missing pods would reverse a scale-down"),
        pytest.param(50, [2000], {"unready": 1, "missing": 1}, 4, id="both count as idle on the way up"),
        pytest.param(50, [100, 100], {"unready": 1, "missing": 1}, 3, id="only the missing count on the way down"),
        pytest.param(50, [100] * 4, {"missing": 2, "current": 3}, 3, id="a surge does not make a fall a rise"),
        pytest.param(50, [100], {"unready": 4}, 1, id="unscheduled pods do not hold up a scale-down"),
        pytest.param(100, [600], {"missing": 1}, 2, id="a missing pod rounds a fall away"),
        pytest.param(50, [450], {"unready": 1, "missing": 1}, 3, id="a missing pod turns a slight fall into a rise"),
        pytest.param(50, [100, 100], {"missing": 1, "current": 2}, 2, id="a surged pod with no sample"),
        pytest.param(100, [4000, 9500, 3000, 7000], {}, 24, id="far above the requests"),
        pytest.param(56, [500] * 10, {}, 9, id="just below tolerance"),
        pytest.param(50, [], {"unready": 2}, None, id="no samples"),
    ],
)
def test_utilization(target, samples, others, expected):
    assert recommended(Metric("Resource", "cpu", "Utilization", target), samples, **others) == expected


@pytest.mark.parametrize(
    ("target", "samples", "others", "expected"),
    [
        (15_000, [20_000, 10_000, 30_000], {}, 4),
        (15_000, [50_000, 10_000], {"unready": 1}, 4),
        (15_000, [20_000], {"unready": 2}, 3),
        (15_000, [50_000, 15_000, 30_000], {}, 7),
        (20_000, [12_000] * 5, {}, 3),
        (20_000, [2_000] * 3, {"missing": 2}, 3),
        (20_000, [20_000, 21_000, 21_000], {}, 3),
    ],
)
def test_a_mean_over_the_pods(target, samples, others, expected):
    assert recommended(Metric("Pods", "qps", "AverageValue", target), samples, **others) == expected


def test_each_direction_may_have_its_own_tolerance():
    metric = Metric("Resource", "cpu", "Utilization", 50)
    rules = ScalingBehavior(ScalingRules(0, (), tolerance=0.01), ScalingRules(0, (), tolerance=0.5))
    assert [recommended(metric, [usage] * 10, rules=rules) for usage in (520, 300, 200)] == [11, 10, 4]


@pytest.mark.parametrize(("value", "ready", "expected"), [(8600, 3, 6), (8600, 2, 4), (4600, 3, 3), (1400, 3, 1)])
def test_a_total_value_scales_the_ready_pods(value, ready, expected):
    assert for_total_value(Metric("External", "qps", "Value", 4400), value, ready, 3, USUAL) == expected


@pytest.mark.parametrize(("value", "existing", "expected"), [(8600, 3, 4), (6600, 3, 3), (4000, 5, 2), (5000, 0, 3)])
def test_an_average_value_divides_the_total(value, existing, expected):
    assert for_average_value(Metric("Object", "qps", "AverageValue", 2150), value, existing, USUAL) == expected


@pytest.mark.parametrize(
    ("target_type", "target", "value", "ready", "current", "expected"),
    [
        ("Value", 10_000, 50_000, 1, 3, 5),
        ("Value", 4400, 8600, 1, 3, 2),
        ("Value", 14_334, 8600, 5, 5, 3),
        ("Value", 8888, 8600, 3, 3, 3),
        ("AverageValue", 2867, 8600, 5, 5, 3),
        ("AverageValue", 2000, 6000, 5, 5, 3),
        ("AverageValue", 5000, 20_166, 4, 4, 4),
    ],
)
def test_totals_at_the_edges_of_rounding_and_tolerance(target_type, target, value, ready, current, expected):
    metric = Metric("External", "qps", target_type, target)
    if target_type == "Value":
        assert for_total_value(metric, value, ready, current, USUAL) == expected
    else:
        assert for_average_value(metric, value, current, USUAL) == expected


def decided(wanted, current, behavior=None, earlier=(), changes=(), least=1, most=1000, decide=next_replicas):
    """`earlier` and `changes` are pairs of seconds ago and a count."""
    history = ScalingHistory({n: NOW - 1000 * ago for ago, n in earlier}, [(NOW - 1000 * ago, n) for ago, n in changes])
    return decide(Autoscaler("hpa/default/web", least, most, behavior=behavior), history, wanted, current, NOW)


def rules(pods=None, percent=None, period=60, window=0, select="Max"):
    given = (("Pods", pods), ("Percent", percent))
    return ScalingRules(1000 * window, tuple(ScalingPolicy(u, n, 1000 * period) for u, n in given if n), select)


@pytest.mark.parametrize(
    ("wanted", "current", "others", "expected"),
    [
        (24, 1, {}, 4),
        (24, 3, {}, 6),
        (24, 10, {"most": 15}, 15),
        (0, 10, {"least": 2}, 2),
        (3, 10, {"earlier": [(120, 4), (60, 5)]}, 5),
        (3, 10, {"earlier": [(300, 9), (299, 4)]}, 4),
        (4, 4, {"earlier": [(15, 20)]}, 8),
    ],
)
def test_without_behavior(wanted, current, others, expected):
    assert decided(wanted, current, **others) == expected


@pytest.mark.parametrize(
    ("up", "wanted", "current", "others", "expected"),
    [
        (SCALE_UP, 50, 1, {}, 5),
        (SCALE_UP, 50, 10, {}, 20),
        (SCALE_UP, 50, 10, {"changes": [(15, 5)]}, 20),
        (rules(pods=4, percent=15), 500, 100, {}, 115),
        (rules(pods=4, percent=15, select="Min"), 500, 100, {}, 104),
        (rules(pods=4, select="Disabled"), 500, 100, {}, 100),
        (rules(pods=10), 500, 100, {"changes": [(30, 6), (61, 9)]}, 104),
        (rules(pods=10), 500, 100, {"changes": [(30, 25)]}, 100),
        (rules(percent=100), 500, 10, {"changes": [(30, -10)]}, 40),
        (rules(percent=1), 1000, 3, {}, 4),
        (rules(pods=2, percent=50, select="Min"), 9, 1, {}, 2),
        (rules(percent=200, period=120), 500, 100, {"changes": [(100, 1), (60, 5), (20, 9)]}, 255),
        (rules(percent=300, period=300), 24, 6, {"changes": [(60, 4), (60, -2)]}, 16),
        (rules(percent=900), 500, 100, {"most": 150}, 150),
        (rules(percent=900, window=120), 500, 10, {"earlier": [(60, 30), (121, 11)]}, 30),
        (rules(percent=900, window=120), 500, 10, {"earlier": [(60, 5)]}, 10),
    ],
)
def test_scaling_up_with_behavior(up, wanted, current, others, expected):
    assert decided(wanted, current, ScalingBehavior(up=up), **others) == expected


@pytest.mark.parametrize(
    ("down", "wanted", "current", "others", "expected"),
    [
        (SCALE_DOWN, 2, 100, {}, 2),
        (SCALE_DOWN, 2, 100, {"earlier": [(200, 150)]}, 100),
        (SCALE_DOWN, 2, 100, {"earlier": [(200, 40), (400, 90)]}, 40),
        (rules(pods=4, percent=10), 10, 80, {}, 72),
        (rules(pods=4, percent=10), 10, 72, {}, 64),
        (rules(pods=4, percent=10), 10, 30, {}, 26),
        (rules(pods=5, percent=10, select="Min"), 10, 80, {}, 75),
        (rules(pods=5, select="Disabled"), 10, 80, {}, 80),
        (rules(pods=5), 10, 80, {"changes": [(30, -3)]}, 78),
        (rules(percent=10), 10, 80, {"changes": [(30, -20)]}, 80),
        (rules(pods=2, percent=50, select="Min"), 1, 5, {}, 3),
        (rules(percent=50, period=120), 0, 100, {"changes": [(100, -2), (60, -4), (20, -6)]}, 56),
        (rules(percent=50, period=180), 1, 10, {"changes": [(60, 2), (60, -4)]}, 6),
        (rules(pods=115, period=120), 0, 100, {"changes": [(100, -1), (60, -5), (20, -9)]}, 1),
        (rules(percent=1000), 0, 80, {"least": 5}, 5),
    ],
)
def test_scaling_down_with_behavior(down, wanted, current, others, expected):
    assert decided(wanted, current, ScalingBehavior(down=down), **others) == expected


def test_it_knows_until_when_it_is_held():
    assert decided(2, 10, earlier=[(100, 10), (200, 12), (5, 7)], decide=held_until_ms) == NOW + 200_000
    assert decided(20, 10, ScalingBehavior(rules(pods=1)), changes=[(20, 1)], decide=held_until_ms) == NOW + 40_000
    assert decided(20, 10, most=10, decide=held_until_ms) == FOREVER
