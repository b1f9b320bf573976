"""A known problem is listed apart, and no longer decides the verdict."""

import json

import pytest

import sim
from sim.model.errors import InputError

POOL = {
    "apiVersion": "karpenter.sh/v1",
    "kind": "NodePool",
    "metadata": {"name": "capped"},
    "spec": {"template": {"spec": {"nodeClassRef": {"name": "default"}}}, "limits": {"cpu": 0}},
}


def deployment(name):
    pod = {
        "metadata": {"labels": {"app": name}},
        "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": 1}}}]},
    }
    spec = {"replicas": 2, "selector": {"matchLabels": {"app": name}}, "template": pod}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name, "namespace": "ml"}, "spec": spec}


def summary(*accept, names=("train",)):
    return sim.run(sim.load(POOL, *map(deployment, names), set={"accept": list(accept)})).summary


@pytest.mark.parametrize("subject", ["deployment/ml/train", "deployment/train", "ml/*", "train", "NodePool/capped"])
def test_an_accepted_finding_does_not_decide_the_verdict(subject):
    found = summary({"code": "unschedulable-pod", "subject": subject, "reason": "On purpose."})
    assert (found["verdict"], found["owed"], found["findings"], found["pods"]["pending"]) == ("converged", {}, [], 2)
    assert [(one["subject"], one["reason"]) for one in found["accepted"]] == [("deployment/ml/train", "On purpose.")]
    assert found["headline"].startswith("Apart from 1 accepted finding, no pods")


def test_another_workload_with_the_same_cause_is_not_hidden():
    found = summary({"code": "unschedulable-pod", "subject": "train"}, names=("train", "serve"))
    assert (found["verdict"], found["owed"]) == ("stuck", {"pending": 2})
    assert [one["affected"] for one in found["findings"]] == [["deployment/ml/serve"]]


def test_an_entry_that_matches_nothing_is_reported():
    found = summary({"code": "blocked-drift"}, {"code": "unschedulable-pod", "subject": "trian"})
    assert (found["verdict"], found["unmatchedAccept"]) == ("stuck", ["blocked-drift", "unschedulable-pod:trian"])
    assert "accept blocked-drift matches no finding" in found["warnings"]


@pytest.mark.parametrize(
    ("entry", "complaint"),
    [
        ({"code": "unschedulable-pods"}, "did you mean unschedulable-pod"),
        ({"subject": "train"}, "code: is required"),
        ({"code": "churn", "subject": None}, "is blank"),
        ({"code": "churn", "subjects": ["train"]}, "unknown field"),
    ],
)
def test_a_bad_entry_is_refused(entry, complaint):
    with pytest.raises(InputError, match=complaint):
        summary(entry)


def test_run_and_sweep_take_the_option(karpsim, tmp_path):
    (tmp_path / "in.json").write_text(json.dumps({"kind": "List", "items": [POOL, deployment("train")]}))
    done = karpsim("run", "in.json", "--accept", "unschedulable-pod:train", "--expect", "converged")
    assert done.status == 0 and "Accepted\n  unschedulable-pod  deployment/ml/train" in done.out
    study = karpsim("sweep", "in.json", "--accept", "unschedulable-pod", "--seeds", 1, "--json").json
    assert study["variants"][0]["verdicts"] == {"converged": 1}
    assert karpsim("run", "in.json", "--accept", "unschedulable-pod:").status == 2
