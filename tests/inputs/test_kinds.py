"""What is read from each kind of object."""

import pytest

from sim.inputs import load
from sim.model.pods import HostPort
from sim.model.pools import Budget
from sim.model.selectors import Expression
from sim.model.taints import Toleration
from sim.model.units import FOREVER, GIB, HOUR, MIB, MINUTE

WEB = "deployment/default/web"


def named(kind, name, **fields):
    return {"kind": kind, "metadata": {"name": name}, **fields}


def container(cpu=None, **fields):
    return {"name": "c", "resources": {"requests": {"cpu": cpu}}, **fields}


def test_requests_follow_init_containers_sidecars_and_overhead(objects, deployment):
    init = [container("1", restartPolicy="Always"), container("4"), container("2", restartPolicy="Always")]
    web = deployment(containers=[{"resources": {"limits": {"cpu": 1}}}], initContainers=init, runtimeClassName="kata")
    shape = objects(web, named("RuntimeClass", "kata", overhead={"podFixed": {"cpu": "250m"}}))[WEB].template
    assert shape.requests == {"cpu": 5250, "pods": 1}
    assert shape.scored == (5250, 600 * MIB)


def test_pod_level_requests_replace_those_of_containers(objects, deployment):
    shape = objects(deployment(resources={"requests": {"cpu": "3"}}))[WEB].template
    assert (shape.requests["cpu"], shape.scored[0], shape.scored_incoming[0]) == (3000, 3000, 1000)


def test_admission_adds_priority_and_device_tolerations(objects, deployment):
    gpu = [{"resources": {"limits": {"nvidia.com/gpu": 1}}}]
    found = objects(
        deployment(containers=gpu),
        deployment(kind="DaemonSet", containers=gpu, priorityClassName="system-node-critical"),
        named("PriorityClass", "usual", value=7, globalDefault=True, preemptionPolicy="Never"),
    )
    web, daemon = found[WEB].template, found["daemonset/default/web"].template
    assert (web.priority, web.preempts) == (7, False)
    assert web.tolerations == (Toleration("nvidia.com/gpu", "Exists", effect="NoSchedule"),)
    assert (daemon.priority, daemon.critical, daemon.tolerations) == (2_000_001_000, True, ())


def test_placement(objects, deployment):
    term = {"topologyKey": "zone", "labelSelector": {}, "mismatchLabelKeys": ["app"]}
    affinity = {
        "podAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 5, "podAffinityTerm": term}]},
        "podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]},
    }
    ports = [{"containerPort": 80, "hostIP": "0.0.0.0"}]
    web = deployment(affinity=affinity, hostNetwork=True, containers=[container(ports=ports)])
    shape = objects(web)[WEB].template
    assert [(t.anti, t.weight, t.namespaces) for t in shape.pod_terms] == [
        (True, 0, ("default",)),
        (False, 5, ("default",)),
    ]
    assert shape.pod_terms[0].selector.expressions == (Expression("app", "NotIn", ("web",)),)
    assert shape.ports == (HostPort(80),)


@pytest.mark.parametrize(("text", "protected_ms"), [("true", FOREVER), ("1h", HOUR), ("1d", 0), ("-1h", 0), ("yes", 0)])
def test_do_not_disrupt(text, protected_ms, objects, deployment):
    web = deployment(annotations={"karpenter.sh/do-not-disrupt": text})
    assert objects(web)[WEB].template.protected_ms == protected_ms


@pytest.mark.parametrize(("text", "counts"), [("true", True), ("True", False)])
def test_an_annotation_is_true_only_in_lower_case(text, counts):
    annotations = dict.fromkeys(("karpenter.sh/do-not-disrupt", "storageclass.kubernetes.io/is-default-class"), text)
    metadata = {"name": "a", "annotations": annotations}
    initial = load(*({"kind": kind, "metadata": metadata} for kind in ("Node", "NodeClaim", "StorageClass"))).initial
    assert initial.nodes[0].do_not_disrupt == initial.claims[0].do_not_disrupt == initial.objects[0].default == counts


def test_jobs(objects, deployment):
    job = deployment(kind="Job")
    cron = named(
        "CronJob", "nightly", spec={"schedule": "@daily", "jobTemplate": {"spec": job["spec"] | {"parallelism": 4}}}
    )
    found = objects(deployment(kind="Job", annotations={"karpsim/run-time": "3m"}), cron)
    once, nightly = found["job/default/web"], found["cronjob/default/nightly"]
    assert (once.replicas, once.batch.completions, once.template.run_ms) == (1, 1, 3 * MINUTE)
    assert (nightly.replicas, nightly.batch.completions, nightly.template.run_ms) == (4, None, 10 * MINUTE)
    assert (nightly.template.controller, once.template.labels["job-name"]) == ("Job", "web")


def test_an_autoscaler_sets_a_floor_and_is_reported(deployment):
    target = {"kind": "Deployment", "name": "web"}
    loaded = load(
        deployment(), named("HorizontalPodAutoscaler", "web", spec={"scaleTargetRef": target, "minReplicas": 5})
    )
    assert [o.autoscaler.min_replicas for o in loaded.initial.objects if o.key == WEB] == [5]
    assert (
        f"with no load given, autoscaled workloads keep their replicas, within their bounds: {WEB}"
        in loaded.assumptions
    )


def test_a_missing_storage_class_gets_a_stand_in(objects, deployment):
    db = deployment(kind="StatefulSet")
    db["spec"]["volumeClaimTemplates"] = [{"metadata": {"name": "data"}, "spec": {"storageClassName": "gp3"}}]
    assert objects(db)["storageclass/gp3"].waits_for_pod
    given = objects(db, named("StorageClass", "gp3", provisioner="kubernetes.io/aws-ebs"))["storageclass/gp3"]
    assert (given.driver, given.waits_for_pod) == ("ebs.csi.aws.com", False)


def test_bad_workloads(refusal, deployment):
    assert "negative" in refusal(deployment(cpu="-1")).cause
    assert all("larger than" in refusal(deployment(cpu=cpu)).cause for cpu in ("9e99", 9e99, 10**99))
    assert all("KARPSIM_MAX_REPLICAS" in refusal(deployment(replicas=count)).cause for count in (10**9, 1e9))
    assert "quotes" in refusal(deployment(nodeSelector={"spot": True})).cause
    assert "does not match" in refusal(deployment(), set={"deployment/web:spec.selector.matchLabels.app": "api"}).cause


def test_misspelt_fields_are_warned_of(write, pool, deployment):
    path = write("a.yaml", pool(wieght=1, limits={"cpus": 4}), deployment(toleration=[]))
    warnings = load(path).warnings
    assert [warning.rpartition("did you mean ")[2] for warning in warnings] == ["weight?", "cpu?", "tolerations?"]
    assert warnings[0].startswith(f"{path}:12: nodepool/general: spec.wieght:")


def test_pools(pool):
    budgets = [{"nodes": "0", "schedule": "never", "duration": "1h", "reasons": ["Drifted"]}]
    loaded = load(pool(node={"expireAfter": "Never"}, disruption={"budgets": budgets}, limits={"nodes": 0}, replicas=2))
    general = loaded.initial.objects[-1]
    assert (general.expire_after_ms, general.limits, general.static) == (None, {"nodes": 0}, True)
    assert general.budgets == (Budget(0, ("Drifted",), "never", HOUR),)
    assert "disrupts no node" in loaded.warnings[0]
    assert (general.replicas, loaded.unmodelled) == (2, ())


def test_v1beta1_is_converted(objects, pool):
    old = pool(
        node={"kubelet": {"maxPods": 20}, "nodeClassRef": {"name": "default"}},
        disruption={"consolidationPolicy": "WhenUnderutilized", "expireAfter": "1h"},
    )
    node_class = named("EC2NodeClass", "default", spec={"amiFamily": "Bottlerocket"})
    found = objects(old | {"apiVersion": "karpenter.sh/v1beta1"}, node_class)
    general = found["nodepool/general"]
    own = found[f"ec2nodeclass/{general.node_class}"]
    assert (general.policy, general.expire_after_ms) == ("WhenEmptyOrUnderutilized", HOUR)
    assert (own.ami_family, own.kubelet.max_pods) == ("Bottlerocket", 20)


def test_auto_mode_uses_the_aws_labels(objects, pool):
    node = {
        "nodeClassRef": {"group": "eks.amazonaws.com", "kind": "NodeClass", "name": "default"},
        "requirements": [{"key": "eks.amazonaws.com/instance-category", "operator": "In", "values": ["c"]}],
    }
    found = objects(pool(node=node))
    assert found["nodepool/general"].requirements[0].key == "karpenter.k8s.aws/instance-category"
    assert found["ec2nodeclass/default"].ami_family == "Bottlerocket"


def test_a_catalog_serves_another_provider(refusal, pool, deployment):
    azure = pool(node={"nodeClassRef": {"group": "karpenter.azure.com", "kind": "AKSNodeClass", "name": "default"}})
    assert "InstanceCatalog" in refusal(azure).cause
    offerings = [
        {"zone": "1", "capacityType": "spot", "price": 0.096},
        {"zone": "2", "capacityType": "on-demand", "price": 1, "available": False},
    ]
    capacity = {"cpu": 2, "memory": "8Gi", "hugepages-2Mi": "1Gi", "example.com/none": 0}
    kind = {"name": "d2", "capacity": capacity, "overhead": {"cpu": "70m", "memory": "1Gi"}, "offerings": offerings}
    catalog = named("InstanceCatalog", "azure", spec={"instanceTypes": [kind]})
    loaded = load(azure, catalog)
    [d2] = loaded.catalogs[0].instance_types
    assert d2.allocatable == {"cpu": 1930, "memory": 6 * GIB, "hugepages-2Mi": GIB, "example.com/none": 0}
    assert [r.only_value for r in d2.requirements] == ["d2", "1", "spot"]
    assert (d2.offerings[0].price, loaded.cloud.zones) == (96_000_000, ("1", "2"))
    assert [o.key for o in load(catalog, deployment()).initial.objects] == [WEB, "nodepool/default"]


def test_workloads_alone_get_a_stated_default_pool(deployment):
    loaded = load(deployment(), set={"nodepool/default:spec.weight": 3})
    assert [o.key for o in loaded.initial.objects] == ["ec2nodeclass/default", WEB, "nodepool/default"]
    assert "there is no NodePool" in loaded.assumptions[0]


def test_so_does_a_cron_job_beside_a_catalog(objects, deployment):
    nightly = named("CronJob", "nightly", spec={"schedule": "@daily", "jobTemplate": deployment(kind="Job")})
    assert "nodepool/default" in objects(nightly, named("InstanceCatalog", "own", spec={}))
