"""Jobs and CronJobs."""

import pytest

from tests.support.builders import workload
from tests.support.stories import manifest, node, run, with_spec


def job(run_time="1m", **spec):
    return with_spec(
        workload("etl", kind="Job", annotations={"karpsim/run-time": run_time} if run_time else {}), **spec
    )


def cron_job(run_time, **spec):
    spec = {"schedule": "*/2 * * * *", "jobTemplate": {"spec": job(run_time)["spec"]}, **spec}
    return manifest("batch/v1", "CronJob", "etl", spec=spec)


def test_a_job_keeps_its_parallelism_until_it_has_its_completions():
    story = run(node(), job(parallelism=2, completions=3))
    assert (story.times("PodCreated"), story.times("PodSucceeded")) == ([0, 0, 65], [65, 65, 130])
    assert story.values("JobFinished", "succeeded") == [True]


def test_a_job_runs_ten_minutes_unless_it_says_otherwise():
    assert run(node(), job(run_time=None)).gap("PodReady", "PodSucceeded") == 600


def test_the_back_off_doubles_until_the_job_fails():
    kills = {"at": "1m", "every": "1m", "until": "3m", "deletePod": {"target": "job/etl"}}
    story = run(node(), job("1h", backoffLimit=2), timeline=[kills])
    assert story.times("PodCreated") == [0, 70, 140]
    assert (story.times("JobFinished"), story.values("JobFinished", "succeeded")) == ([180], [False])


@pytest.mark.parametrize(("rules", "succeeded"), [([], False), ([{"type": "DisruptionTarget"}], True)])
def test_an_eviction_is_a_failure_unless_a_policy_ignores_it(rules, succeeded):
    policy = {"podFailurePolicy": {"rules": [{"action": "Ignore", "onPodConditions": rules}]}} if rules else {}
    steps = [{"at": "30s", "drain": {}}, {"at": "40s", "uncordon": {}}]
    story = run(node(), job(backoffLimit=0, **policy), timeline=steps)
    assert story.values("JobFinished", "succeeded") == [succeeded]


def test_a_suspended_job_has_no_pods():
    assert run(node(), job(suspend=True), cron_job("1m", suspend=True), duration="5m").times("PodCreated") == []


@pytest.mark.parametrize(
    ("policy", "created", "deleted"),
    [("Allow", [0, 120, 240], []), ("Forbid", [0, 185], []), ("Replace", [0, 120, 240], [120, 240])],
)
def test_a_cron_job_that_outlasts_its_period_follows_its_policy(policy, created, deleted):
    story = run(node(), cron_job("3m", concurrencyPolicy=policy), duration="5m")
    assert (story.times("PodCreated"), story.times("PodDeleting")) == (created, deleted)


def test_without_a_duration_cron_jobs_stop_with_the_last_input():
    story = run(node(), cron_job("1m"), timeline=[{"at": "3m", "label": {"add": {"rack": "a"}}}])
    assert (story.times("PodCreated"), story.verdict) == ([0, 120], "converged")
