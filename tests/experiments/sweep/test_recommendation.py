"""Choosing a variant, on made-up summaries."""

import pytest

import sim
from sim.experiments.sweep import advice
from sim.experiments.sweep.goal import Goal, parse_goal
from sim.experiments.sweep.recommendation import recommend
from sim.experiments.sweep.running import Sample
from sim.experiments.sweep.study import Study
from sim.experiments.sweep.variants import Variant
from sim.model.pools import NodePool
from tests.experiments.sweep.test_study import SCENARIO, summary
from tests.support.builders import CAPACITY, one_of, pool, workload


def sample(name, cost, seeds=7, waits=(40, 50, 60), **figures):
    runs = {}
    for seed in range(seeds):
        web = {"downSeconds": 0, "longestWaitSeconds": waits[seed % len(waits)]}
        runs[seed] = summary(cost + seed % 3, **figures) | {"availability": {"deployment/default/web": web}}
    return Sample(Variant({"path": name}, SCENARIO, is_as_given=name == "today"), runs)


def said(*samples, require=()):
    goal = parse_goal(SCENARIO, None, require, ())
    return " ".join(advice.sentences(recommend(Study(samples, goal.measures), goal)))


TODAY = sample("today", 99, evicted=50)


@pytest.mark.parametrize(
    ("other", "words"),
    [
        (sample("b", 89, evicted=70), "Use #2 path=b. It saves $7,300 ±$0 a month (10.0%) against today."),
        (sample("b", 89, evicted=70), "evictions from 50 to 70"),
        (sample("b", 89, waits=(60, 55, 45)), "Use #2"),
        (sample("b", 98.9, evicted=50), "Keep what you have."),
        (sample("b", 99, evicted=10), "the fall in evictions is real"),
        (sample("b", 120, evicted=10), "Keep what you have."),
        (sample("b", 50, verdict="stuck"), "but the share of runs that are stuck or oscillate rises from 0% to 100%"),
        (sample("b", 50, waits=(100, 110)), "but the longest wait of web rises from 48.6s to 1m44s"),
        (sample("b", 50, waits=(50, 50, 50, 9000)), "but the longest wait of web rises"),
        (sample("b", 50, seeds=3), "Keep what you have."),
    ],
)
def test_a_variant_must_be_better_beyond_noise_and_do_no_harm(other, words):
    assert words in said(TODAY, other)


def test_a_variant_that_converges_is_worth_its_cost():
    assert "Use #2 path=b. It costs $7,300 " in said(sample("today", 9, verdict="stuck"), sample("b", 19))


def test_the_cheapest_that_meets_the_requirements_is_chosen_though_today_is_cheaper():
    others = sample("b", 130, evicted=5), sample("c", 110, evicted=20)
    assert said(TODAY, *others, require=["pods.evicted<=20"]).startswith("Use #3")
    assert "As it is, pods.evicted is 50 in a run, and must be <= 1" in said(
        TODAY, *others, require=["pods.evicted<=1"]
    )


def test_requirements_allow_a_longer_wait_and_only_one_on_waiting_allows_any():
    assert said(TODAY, sample("b", 50, waits=[100]), require=["pods.evicted<=50"]).startswith("Use #2")
    assert said(TODAY, sample("b", 50, waits=[900]), require=["pods.evicted<=50"]).startswith("Keep")
    assert said(TODAY, sample("b", 50, waits=[900]), require=["pods.waitSeconds.p99<=900"]).startswith("Use #2")


def test_variants_are_judged_against_the_input_wherever_it_is_listed():
    assert said(sample("a", 50), TODAY).startswith("Use #1 path=a. It saves")
    assert "add your present values" in said(sample("a", 50), sample("b", 60))
    assert said(sample("a", 150, evicted=50), TODAY).startswith("Keep what you have. That is #2")


def overloaded(name, cost, seconds):
    found = sample(name, cost)
    for run in found.runs.values():
        run["workloads"] = {"deployment/default/web": {"overloadedSeconds": seconds}}
    return found


def test_a_saving_that_overloads_a_workload_is_not_recommended_unless_that_is_allowed():
    samples = overloaded("today", 99, 60), overloaded("b", 50, 1200)
    assert "but the time for which web is overloaded rises from 1m to 20m" in said(*samples)
    allowed = said(*samples, require=["workloads.deployment/default/web.overloadedSeconds<=1500"])
    assert allowed.startswith("Use #2") and "overloaded from 1m to 20m" in allowed


def test_a_requirement_whose_path_is_misspelt_says_what_was_meant():
    assert "did you mean deployment/default/web?" in said(TODAY, require=["availability.deployment/web.downSeconds<=9"])


@pytest.mark.parametrize(("on_spot", "words"), [(22, "Use #2"), (40, "that allow spot rises from 20% to 40%")])
def test_a_saving_that_comes_from_moving_pods_to_spot_is_not_one_that_a_search_may_pick(on_spot, words):
    cluster = sim.load(pool(), pool("spot", one_of(CAPACITY, "spot")), workload())
    goal = Goal(pools=tuple(one for one in cluster.initial.objects if isinstance(one, NodePool)))
    samples = sample("today", 99), sample("b", 80)
    for one, hours in zip(samples, (20, on_spot), strict=True):
        for run in one.runs.values():
            run["podHours"] = {"general": 100 - hours, "spot": hours}
    assert words in " ".join(advice.sentences(recommend(Study(samples), goal)))
