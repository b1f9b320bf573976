"""Changes that must reopen a node that consolidation had given up on."""

from msgspec.structs import replace

from tests.support.builders import ZONE, A, B, C, apart, pool, scale, workload
from tests.support.crowded_clusters import TAINT, node_terms
from tests.support.stories import SIZES, Story, catalog, instance_type, load, managed, manifest, node, pod


def consolidations(*inputs, **spec):
    loaded = load(*inputs, duration="12m", **spec)
    story = Story(loaded)
    assert story.records == Story(replace(loaded, shortcuts=False)).records
    return [second for second in story.times("DisruptionStarted") if second > 180]


def test_a_new_anti_affinity_term_can_divert_first_fit_from_afar():
    nodes = [node("n1", 2, A, {"disk": "ssd"}), node("n2", 2, B), node("n3", 1, A, {"role": "guard"}, taints=[TAINT])]
    pods = [pod("x-1", "m", 2, "Thing"), pod("y-1", "m", 1, "Thing", nodeSelector={"disk": "ssd"})]
    placed = {"nodeSelector": {"role": "guard"}, "tolerations": [{"operator": "Exists"}]}
    guard = workload("guard", 0, **placed, **apart("x", ZONE))
    assert consolidations(pool(), managed("m", "medium", C), nodes, pods, guard, timeline=[scale("3m", "guard", 1)])


def test_exists_joined_to_not_in_accepts_a_type_without_the_label():
    key, small, large = "example.com/nvme", *(instance_type(name, *SIZES[name]) for name in ("small", "large"))
    small["requirements"].append({"key": key, "operator": "DoesNotExist"})
    large["requirements"].append({"key": key, "operator": "In", "values": ["100"]})
    types = catalog(small, large)
    types["spec"]["wellKnownLabels"].append(key)
    wants = node_terms("required", {"key": key, "operator": "Exists"})
    apps = [workload("big", 1, 6, **wants), workload("web", 1, 1, **wants)]
    general = pool("general", {"key": key, "operator": "NotIn", "values": ["50"]})
    assert consolidations(types, general, apps, timeline=[scale("3m", "big", 0)])


def pod_with_disk(name):
    return [
        manifest("v1", "PersistentVolumeClaim", name, spec={"volumeName": name}),
        manifest("v1", "PersistentVolume", name, spec={"csi": {"driver": "d", "volumeHandle": name}}),
        pod(f"{name}-1", "n1", "100m", "Thing", volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": name}}]),
    ]


def test_a_deleted_claim_brings_a_node_back_under_its_attach_limit():
    drivers = [{"name": "d", "allocatable": {"count": 1}}]
    full = [node("n1", 4), manifest("storage.k8s.io/v1", "CSINode", "n1", spec={"drivers": drivers})]
    spare = [*managed("m", "small"), pod("x-1", "m", 1, "Thing")]
    deletion = {"at": "3m", "delete": {"target": "persistentvolumeclaim/b"}}
    assert consolidations(pool(), full, pod_with_disk("a"), pod_with_disk("b"), spare, timeline=[deletion])
