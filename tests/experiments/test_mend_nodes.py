"""`mend` cures nodes that never launch, never start, or hold less than Karpenter planned."""

from sim.experiments.mend import mend
from tests.support.builders import FAMILY, one_of, pool, workload
from tests.support.stories import TYPE, catalog, claim, manifest, node

TAINT = {"key": "example.com/not-ready", "effect": "NoSchedule"}
START = {"start": "2026-01-05T00:00:00Z"}


def descriptions(found):
    return [one["description"] for one in found["mends"]]


def test_too_many_volumes_are_cured_by_a_spread_or_by_max_pods():
    classes = manifest("karpenter.k8s.aws/v1", "EC2NodeClass", "default", spec={"amiFamily": "AL2023"})
    assert descriptions(mend("attach-limit", classes)) == [
        "Spread shard over nodes with maxSkew: 26 and ScheduleAnyway",
        "Set kubelet.maxPods: 26 on node class default",
    ]


def test_a_missing_image_is_cured_by_the_pool_or_by_the_class():
    assert descriptions(mend("missing-image")) == [
        "Keep NodePool general to amd64",
        "Select the images of node class default by the alias al2023@latest",
    ]


def test_a_node_that_is_stalled_in_a_dump_is_deleted():
    stalled = claim("n1", conditions=(), startupTaints=[TAINT])
    labels = stalled["metadata"]["labels"] | {"karpenter.sh/registered": "true"}
    its_node = node("n1", 2, labels=labels, metadata={"creationTimestamp": "2026-01-04T12:00:00Z"}, taints=[TAINT])
    found = mend(catalog(), pool(template={"startupTaints": [TAINT]}), stalled, its_node, workload(), set=START)
    assert (found["verdict"], found["mends"][0]["verdict"]) == ("stuck", "converged")
    assert descriptions(found)[0] == "Delete node n1"


def test_a_pod_that_fits_only_the_estimate_of_memory_is_told_so():
    labels = {TYPE: "m6i.large", "karpenter.sh/nodepool": "general"}
    sample = node("old", 2, labels=labels | {"karpenter.sh/registered": "true", "karpenter.sh/initialized": "true"})
    sample["status"] |= {"capacity": {"cpu": 2, "memory": "7Gi"}, "allocatable": {"cpu": 0, "memory": "6Gi"}}
    large = workload(containers=[{"name": "main", "resources": {"requests": {"memory": "6700Mi"}}}])
    general = pool("general", one_of(FAMILY, "m6i"), one_of(TYPE, "m6i.large"))
    found = mend(general, sample, large)
    assert "learned-memory" in [one["cause"] for one in found["findings"]]
    assert any(one.startswith("Lower the requests of web") for one in descriptions(found))
