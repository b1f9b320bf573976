"""The patch of a recommendation loses nothing of a NodePool, and shows no secret."""

from pathlib import Path

import pytest
import yaml

import sim
from sim.experiments.sweep.patch import patch_of
from sim.experiments.sweep.variants import SweepInputs
from sim.model.values import fingerprint
from tests.support.builders import summary, workload

DAILY = Path(__file__).with_name("daily.yaml")
POLICY = {"nodepool/general:spec.disruption.consolidationPolicy": "WhenEmpty"}


def dumped_pool(**annotations):
    pool = list(yaml.safe_load_all(DAILY.read_text(encoding="utf-8")))[1]
    applied = {"kubectl.kubernetes.io/last-applied-configuration": "{}", "argocd.argoproj.io/sync-wave": "-1"}
    pool["metadata"] |= {"uid": "1", "resourceVersion": "7", "labels": {"team": "a"}, "annotations": applied}
    pool["spec"]["template"]["metadata"] = {"annotations": {"example.com/owner": "platform-team", **annotations}}
    del pool["spec"]["disruption"]
    return pool | {"status": {"resources": {"cpu": "4"}}}


def test_it_is_the_whole_manifest_without_what_the_cluster_wrote():
    pool = dumped_pool()
    (patched,) = yaml.safe_load_all(patch_of(SweepInputs([DAILY, pool]), POLICY).shareable_text)
    metadata = {"name": "general", "labels": {"team": "a"}, "annotations": {"argocd.argoproj.io/sync-wave": "-1"}}
    spec = pool["spec"] | {"disruption": {"consolidationPolicy": "WhenEmpty", "consolidateAfter": "0s"}}
    assert patched == {"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": metadata, "spec": spec}
    assert fingerprint(sim.load(DAILY, pool, patched)) == fingerprint(sim.load(DAILY, pool, set=POLICY))


def test_it_leaves_out_what_the_timeline_does_later():
    later = [{"at": "1h", "patch": {"target": "nodepool/general", "merge": {"spec": {"weight": 7}}}}]
    assert "weight" not in patch_of(SweepInputs([DAILY], {"timeline": later}), POLICY).text


@pytest.mark.parametrize(("key", "value"), [("token", "opensesame"), ("note", "https://me:Pw1@example.com")])
def test_a_possible_secret_stays_in_the_patch_which_is_then_not_shown(key, value):
    patch = patch_of(SweepInputs([DAILY, dumped_pool(**{key: value})]), POLICY)
    assert (value in patch.text, patch.private, patch.shareable_text) == (True, (key,), None)


@pytest.mark.parametrize("path", ["deployment/web:spec.replicas", "seed"])
def test_there_is_none_for_a_workload_or_a_setting(path):
    assert patch_of(SweepInputs([DAILY]), POLICY | {path: "2"}) is None


def test_a_pool_that_kubectl_would_refuse_for_lack_of_a_node_class_is_named():
    bare = {"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": "bare"}, "spec": {"template": {}}}
    assert patch_of(SweepInputs([DAILY, bare]), {"nodepool/bare:spec.weight": "5"}).classless == ("bare",)


@pytest.mark.parametrize(("classes", "named"), [([], "default"), (["main"], "main"), (["gpu", "default"], "default")])
def test_the_assumed_pool_names_its_node_class(classes, named):
    kind = {"apiVersion": "karpenter.k8s.aws/v1", "kind": "EC2NodeClass"}
    spec = {"amiSelectorTerms": [{"alias": "al2023@latest"}]}
    given = [workload(), *(kind | {"metadata": {"name": name}, "spec": spec} for name in classes)]
    patch = patch_of(SweepInputs(given), {"nodepool/default:spec.weight": "5"})
    (patched,) = yaml.safe_load_all(patch.text)
    assert (patched["spec"]["template"]["spec"]["nodeClassRef"]["name"], patch.classless) == (named, ())
    assert summary(*given, patched)["pods"]["running"] == 1
