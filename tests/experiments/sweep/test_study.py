"""Comparing variants, on made-up summaries."""

import csv
import io

import pytest

import sim
from sim.experiments.sweep import wording
from sim.experiments.sweep.goal import Goal
from sim.experiments.sweep.measures import COST, MONTHLY
from sim.experiments.sweep.recommendation import recommend
from sim.experiments.sweep.running import Sample
from sim.experiments.sweep.spreadsheet import as_csv
from sim.experiments.sweep.study import Study
from sim.experiments.sweep.variants import Variant
from sim.experiments.sweep.workers import Failure
from sim.report.sweep import page_of
from tests.support.autoscaling import cron, scaled_object
from tests.support.builders import pool, workload
from tests.support.stories import manifest

SCENARIO = sim.load("pinned-spread")
LUCK = [10, 90, 30, 70, 50, 20, 80, 40]


def summary(cost, evicted=0, seconds=3600, verdict="converged"):
    return {
        "verdict": verdict,
        "digest": "abc",
        "simulatedSeconds": seconds,
        "lastInputSeconds": 60,
        "convergedAtSeconds": 100 if verdict == "converged" else None,
        "cost": {"total": cost, "hourly": 2},
        "pods": {"evicted": evicted, "lost": 0, "pending": 0, "waitSeconds": {"p99": 5}},
        "costSeconds": {"total": seconds},
        "downSeconds": 0,
        "availability": {},
        "workloads": {},
        "nodes": {"launched": 1, "peak": 1},
        **{field: [] for field in ("findings", "assumptions", "unmodelled", "incomplete", "warnings")},
    }


def sample(name, costs, failures=None, **figures):
    runs = {seed: summary(cost, **figures) for seed, cost in enumerate(costs, start=1)}
    return Sample(Variant({"path": name}, SCENARIO), runs, failures or {})


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ([1] * 8, "cost up $1.00 ±$0.00 (2.1%): a real difference (p = 0.0078)"),
        ([1, -1, 2, -2, 1, -1, 3, -2], "only noise"),
        ([-1] * 5, "too few seeds to tell (5, and it takes 6)"),
        ([1e-6] * 8, "the same on every seed: cost, evictions"),
    ],
)
def test_differences_are_taken_seed_by_seed_so_that_shared_luck_cancels(changes, words):
    changed = [cost + change for cost, change in zip(LUCK, changes, strict=False)]
    study = Study([sample("a", LUCK[: len(changes)]), sample("b", changed)])
    assert words in wording.differences(study, study.rows[1])[0]


def test_more_variants_take_more_seeds():
    study = Study([sample(str(more), [cost + more for cost in LUCK[:6]]) for more in range(4)])
    assert {one.conclusion for one in study.comparisons if one.measure is COST} == {"too-few-seeds"}
    assert "give --seeds 7 or more" in [*wording.notes(study)][-1]


def test_pareto_marks_what_nothing_beats_on_both():
    figures = {"cheap": (1, 9), "calm": (9, 1), "tied": (9, 1), "worse": (9, 2)}
    study = Study([sample(name, [cost], evicted=evicted) for name, (cost, evicted) in figures.items()])
    assert [row.settings["path"] for row in study.pareto] == ["cheap", "calm", "tied"]


def test_a_marked_variant_that_is_stuck_is_pointed_out():
    study = Study([sample("a", [1], verdict="stuck"), sample("b", [2])])
    assert any("did not always converge: #1" in note for note in wording.notes(study))


def test_runs_of_different_lengths_are_costed_over_the_same_time():
    study = Study([sample("short", [2], seconds=3600), sample("long", [5], seconds=3 * 3600)])
    assert [row.estimates[COST].mean for row in study.rows] == [6, 5]


def test_failed_runs_are_left_out_of_the_pairs():
    died = Failure("died")
    samples = [sample("a", [], {1: died, 2: died}), sample("b", [1, 2]), sample("c", [3], {2: died})]
    study = Study(samples)
    assert (study.baseline.number, {one.pairs for one in study.comparisons}) == (2, {1})
    assert wording.overview(study)[1][0][-2] == "2 failed"
    errors = [line["error"] for line in csv.DictReader(io.StringIO(as_csv(study)))]
    assert errors == ["died", "died", "", "", "", "died"]
    assert len(page_of(recommend(study, Goal()), "karpsim sweep").pictures) == 2
    assert page_of(recommend(Study(samples[:1]), Goal()), "karpsim sweep").pictures == []


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t1"])
def test_no_cell_becomes_a_formula(text):
    study = Study([Sample(Variant({text: text}, SCENARIO), {1: summary(2.5)}, {2: Failure(text)})])
    header, ran, failed = csv.reader(io.StringIO(as_csv(study)))
    assert header[1] == ran[1] == failed[header.index("error")] == f"'{text}"
    assert dict(zip(header, ran, strict=True))["cost"] == "2.5"


CRON_JOB = manifest(
    "batch/v1",
    "CronJob",
    "nightly",
    spec={"schedule": "0 2 * * *", "jobTemplate": {"spec": workload(kind="Job")["spec"]}},
)
OFFICE_HOURS = scaled_object(cron("0 8 * * *", "0 18 * * *", 40))


@pytest.mark.parametrize(
    ("schedules", "settings", "hourly"),
    [
        ([OFFICE_HOURS], {"duration": "2d"}, 10),
        ([CRON_JOB], {"duration": "2d"}, 10),
        ([OFFICE_HOURS], {}, 2),
        ([], {"duration": "2d"}, 2),
    ],
)
def test_a_month_is_costed_at_the_final_rate_only_if_no_schedule_keeps_running(schedules, settings, hourly):
    scenario = sim.load(pool(), workload(), *schedules, set=settings)
    [row] = Study([Sample(Variant({}, scenario), {1: summary(10) | {"lastInputSeconds": 0}})]).rows
    assert row.estimates[MONTHLY].mean == hourly * 730
