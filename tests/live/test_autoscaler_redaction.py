"""A recording keeps what autoscalers, Rollouts and admission need, and nothing secret of them."""

import json

import sim
from sim.live.redaction import redacted
from tests.support.autoscaling import cron, demand, hpa, limit_range, queue, quota, rollout, scaled_job, scaled_object
from tests.support.builders import workload
from tests.support.stories import load, node


def test_a_recording_runs_as_its_original_and_holds_no_secret():
    trigger = queue(5, activationQueueLength="2", queueURL="https://SECRET.example.com", password="SECRET")
    steps = [{"setWeight": 20}, {"analysis": {"args": [{"name": "token", "value": "SECRET"}]}}, {"pause": {}}]
    job = scaled_job(trigger, maxReplicaCount=3)
    job["spec"]["jobTargetRef"]["template"]["spec"]["containers"][0]["env"] = [{"name": "KEY", "value": "SECRET"}]
    objects = [
        *(rollout(canary={"steps": steps, "trafficRouting": {"plugins": {"key": "SECRET"}}}), job, workload("api")),
        hpa(kind="Rollout", behavior={"scaleDown": {"stabilizationWindowSeconds": 30}}),
        scaled_object(trigger, cron("5 * * * *", "9 * * * *", 3), name="api", cooldownPeriod=60),
        *(quota({"pods": 25}), limit_range(default={"memory": "1Gi"})),
    ]
    timeline = [
        {"at": "1m", "restart": {"target": "rollout/web"}},
        demand("2m", "rollout/web", cpu=9),
        demand("2m", "deployment/api", metrics={"queue": 2}),
        demand("2m", "scaledjob/worker", metrics={"queue": 20}),
    ]
    recorded = list(map(redacted, objects))
    assert "SECRET" not in json.dumps(recorded)
    before, after = (
        sim.run(load(node(), one, timeline=timeline, duration="20m")).summary for one in (objects, recorded)
    )
    assert before["digest"] == after["digest"]
    assert "SECRET" not in repr(load(objects))
