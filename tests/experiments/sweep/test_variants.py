"""Reading `--vary`."""

import pytest

import sim
from sim.experiments.sweep.variants import SweepInputs, load_variants, parse_vary, shown_value


@pytest.mark.parametrize(
    ("listed", "values"),
    [
        ("a, b", ["a", "b"]),
        ("[a,b],[c]", ["[a,b]", "[c]"]),
        ("[{nodes: 1, reasons: [Empty]}],[]", ["[{nodes: 1, reasons: [Empty]}]", "[]"]),
        ("""'0 9 * * 1,5',"[",x=y""", ["'0 9 * * 1,5'", '"["', "x=y"]),
    ],
)
def test_values_part_at_commas_outside_brackets_and_quotes(listed, values):
    assert parse_vary([f"path={listed}"]) == {"path": values}


@pytest.mark.parametrize("given", [["a"], ["=1"], ["a=1,"], ["a=[1,2"], ["a=1,1"], ["a=1", "a=2"], ["seed=1,2"]])
def test_what_is_not_a_list_of_distinct_values_is_refused(given):
    with pytest.raises(sim.InputError):
        parse_vary(given)


def test_every_combination_is_loaded_and_a_varied_path_wins_over_a_set_one():
    varied = {"settle": ["1s", "2s"], "duration": ["3s", "4s"]}
    scenarios = [
        one.scenario for one in load_variants(SweepInputs(["pinned-spread"], {"settle": "9s", "seed": 5}), varied)
    ]
    found = [(one.settle_ms // 1000, one.duration_ms // 1000, one.seed) for one in scenarios]
    assert found == [(1, 3, 5), (1, 4, 5), (2, 3, 5), (2, 4, 5)]


def test_too_many_variants_are_refused():
    with pytest.raises(sim.InputError, match="1,024 variants"):
        load_variants(SweepInputs(["pinned-spread"]), dict.fromkeys("abcdefghij", ("1", "2")))


@pytest.mark.parametrize(
    ("path", "is_shown"),
    [
        ("hpa/web:spec.metrics[0].resource.target.averageUtilization", True),
        ("hpa/web:spec.behavior.scaleDown.stabilizationWindowSeconds", True),
        ("scaledobject/web:spec.cooldownPeriod", True),
        ("scaledobject/web:spec.maxReplicaCount", True),
        ("scaledobject/web:spec.triggers[0].metadata.desiredReplicas", True),
        ("resourcequota/team:spec.hard.pods", True),
        ("timeline[0].load.cpu", True),
        ("scaledobject/web:spec.triggers[0].metadata.host", False),
        ("scaledobject/web:spec.triggers[0].metadata", False),
        ("rollout/web:spec.strategy.canary.analysis.args[0].value", False),
    ],
)
def test_an_autoscalers_settings_are_shown_unless_they_could_be_secrets(path, is_shown):
    assert shown_value(path, "60", ["60"]) == ("60" if is_shown else "(value 1)")
