"""What a node class and the cloud's settings make of a machine."""

from statistics import mean
from typing import Any

import pytest

from sim.cloud.aws import MachineTable, build_catalog, built_in
from sim.cloud.aws.images import IMAGES
from sim.cloud.aws.labels import PLACEMENT_GROUP_ID
from sim.cloud.aws.zones import ZONE_ID, zone_labels
from sim.model import labels
from sim.model.catalog import InstanceType
from sim.model.pools import Disk, Kubelet, NodeClass, Reservation
from sim.model.resources import CPU, MEMORY, PODS, STORAGE
from sim.model.scenario import CloudSettings
from sim.model.units import GIB, MIB
from sim.model.values import Labels, Resources

AWS = "karpenter.k8s.aws/"
POD_ENI = "vpc.amazonaws.com/pod-eni"
DEFAULT_CLOUD = CloudSettings()


def build(name: str, cloud: CloudSettings = DEFAULT_CLOUD, **node_class: Any) -> InstanceType:
    table = MachineTable("us-east-1", "", tuple(m for m in built_in().machines if m.name == name))
    return build_catalog(table, NodeClass("default", **node_class), cloud).instance_types[0]


def values(instance_type: InstanceType, key: str) -> set[str]:
    (requirement,) = (one for one in instance_type.requirements if one.key == key)
    assert not requirement.complement
    return set(requirement.values)


def spot_prices(instance_type: InstanceType) -> list[int]:
    return [offering.price for offering in instance_type.offerings if offering.capacity_type == labels.SPOT]


@pytest.mark.parametrize(
    ("name", "capacity_mib", "cpu", "mib", "pods", "extended", "price"),
    [
        ("m5.large", 7577, 1930, 6903, 29, {POD_ENI: 9}, 96_000_000),
        ("c6g.xlarge", 7518, 3920, 6525, 58, {POD_ENI: 18}, 136_000_000),
        ("g4dn.xlarge", 15155, 3920, 14481, 29, {POD_ENI: 39, "nvidia.com/gpu": 1}, 526_000_000),
    ],
)
def test_worked_examples(
    name: str, capacity_mib: int, cpu: int, mib: int, pods: int, extended: dict[str, int], price: int
) -> None:
    built = build(name)
    assert built.capacity[MEMORY] == capacity_mib * MIB
    assert built.allocatable == {CPU: cpu, MEMORY: mib * MIB, PODS: pods, STORAGE: 17 * GIB, **extended}
    assert {offering.price for offering in built.offerings if offering.capacity_type == labels.ON_DEMAND} == {price}


@pytest.mark.parametrize(
    ("ami_family", "kubelet", "pods", "pods_reserved_for"),
    [
        ("AL2", Kubelet(max_pods=110), 110, 29),
        ("AL2023", Kubelet(max_pods=110), 110, 29),
        ("AL2023", Kubelet(max_pods=110, pods_per_core=4), 8, 29),
        ("AL2023", Kubelet(pods_per_core=0), 29, 29),
        ("AL2023", Kubelet(max_pods=0), 0, 29),
        ("Custom", Kubelet(pods_per_core=4), 8, 29),
        ("Bottlerocket", Kubelet(max_pods=110), 110, 110),
        ("Bottlerocket", Kubelet(pods_per_core=4), 29, 29),
        ("Windows2022", Kubelet(), 110, 110),
        ("Windows2022", Kubelet(pods_per_core=4), 8, 8),
    ],
)
def test_pod_density(ami_family: str, kubelet: Kubelet, pods: int, pods_reserved_for: int) -> None:
    allocatable = build("m5.large", ami_family=ami_family, kubelet=kubelet).allocatable
    assert allocatable[PODS] == pods
    assert allocatable[MEMORY] == (7577 - 100 - 255 - 11 * pods_reserved_for) * MIB


def test_reserved_interfaces_cost_pods_and_free_memory_only_on_bottlerocket() -> None:
    cloud = CloudSettings(reserved_enis=1)
    assert build("m5.large", cloud).allocatable[PODS] == 20
    assert build("m5.large", cloud).allocatable[MEMORY] == 6903 * MIB
    assert build("m5.large", cloud, ami_family="Bottlerocket").allocatable[MEMORY] == (6903 + 9 * 11) * MIB
    assert build("m5.large", CloudSettings(reserved_enis=3)).allocatable[PODS] == 0


def test_vm_memory_overhead() -> None:
    assert build("m5.large", CloudSettings(vm_memory_overhead=0)).capacity[MEMORY] == 8 * GIB


def test_kube_reserved_replaces_one_entry_and_system_reserved_adds() -> None:
    kubelet = Kubelet(kube_reserved=Resources({CPU: 200}), system_reserved=Resources({CPU: 100, MEMORY: MIB, "pid": 9}))
    allocatable = build("m5.large", kubelet=kubelet).allocatable
    assert allocatable == {**build("m5.large").allocatable, CPU: 1700, MEMORY: 6902 * MIB}


@pytest.mark.parametrize(
    ("signal", "written", "resource", "left"),
    [
        ("memory.available", "500Mi", MEMORY, 6503 * MIB),
        ("memory.available", "12.5%", MEMORY, 7003 * MIB - 7577 * MIB // 8),
        ("memory.available", "100%", MEMORY, 7003 * MIB),
        ("nodefs.available", "25%", STORAGE, 14 * GIB),
        ("nodefs.available", "3Gi", STORAGE, 16 * GIB),
        ("nodefs.inodesFree", "50%", STORAGE, 17 * GIB),
    ],
)
def test_eviction_thresholds(signal: str, written: str, resource: str, left: int) -> None:
    assert build("m5.large", kubelet=Kubelet(eviction_hard=Labels({signal: written}))).allocatable[resource] == left


TWO_DISKS = (Disk("/dev/xvda", 30 * GIB), Disk("/dev/xvdb", 40 * GIB))


@pytest.mark.parametrize(
    ("ami_family", "disks", "gib"),
    [
        ("AL2023", TWO_DISKS, 30),
        ("AL2023", (*TWO_DISKS, Disk("/dev/xvdc", 70 * GIB, root=True)), 70),
        ("Bottlerocket", TWO_DISKS, 40),
        ("Bottlerocket", TWO_DISKS[:1], 20),
        ("Custom", TWO_DISKS, 40),
        ("Custom", (), 20),
        ("Windows2019", TWO_DISKS, 50),
        ("Windows2019", (Disk("/dev/sda1", 80 * GIB),), 80),
    ],
)
def test_the_disk_that_pods_write_to(ami_family: str, disks: tuple[Disk, ...], gib: int) -> None:
    assert build("m5d.large", ami_family=ami_family, disks=disks).capacity[STORAGE] == gib * GIB


@pytest.mark.parametrize(
    ("name", "size"), [("g4dn.xlarge", 125 * 10**9), ("h1.2xlarge", 2000 * 10**9), ("m5.large", 30 * GIB)]
)
def test_raid0_uses_any_instance_store(name: str, size: int) -> None:
    assert build(name, raid0=True, disks=TWO_DISKS).capacity[STORAGE] == size


def test_labels() -> None:
    built = build("g4dn.xlarge")
    expected = {
        labels.INSTANCE_TYPE: {"g4dn.xlarge"},
        labels.OS: {"linux"},
        labels.WINDOWS_BUILD: set(),
        labels.CAPACITY_TYPE: {"on-demand", "spot"},
        labels.RESERVATION_ID: set(),
        AWS + "instance-category": {"g"},
        AWS + "instance-generation": {"4"},
        AWS + "instance-gpu-name": {"t4"},
        AWS + "instance-gpu-count": {"1"},
        AWS + "instance-accelerator-name": set(),
        AWS + "instance-local-nvme": {"125"},
        AWS + "instance-tenancy": {"default", "dedicated"},
        AWS + "nitro-sandbox": {"true"},
    }
    assert {key: values(built, key) for key in expected} == expected


@pytest.mark.parametrize("ami_family", IMAGES)
def test_every_machine_keeps_its_place_and_defines_every_well_known_key(ami_family: str) -> None:
    catalog = build_catalog(built_in(), NodeClass("default", ami_family=ami_family), DEFAULT_CLOUD)
    keys = sorted(catalog.well_known | labels.WELL_KNOWN - {labels.NODE_POOL})
    keys.remove(PLACEMENT_GROUP_ID)  # only a class with a placement group defines it
    assert [one.name for one in catalog.instance_types] == [machine.name for machine in built_in().machines]
    assert all(sorted(r.key for r in one.requirements) == keys for one in catalog.instance_types)


def test_windows() -> None:
    built = build("m5.large", ami_family="Windows2022")
    assert (values(built, labels.OS), values(built, labels.WINDOWS_BUILD)) == ({"windows"}, {"10.0.20348"})
    assert built.allocatable["vpc.amazonaws.com/PrivateIPv4Address"] == 9


@pytest.mark.parametrize(
    ("name", "ami_family", "available"),
    [("a1.large", "AL2023", False), ("a1.large", "AL2", True), ("m6g.large", "Windows2025", False)],
)
def test_a_type_must_suit_the_image(name: str, ami_family: str, available: bool) -> None:
    built = build(name, ami_family=ami_family, reservations=(Reservation("cr-1", name, "us-east-1a", 1),))
    assert {offering.available for offering in built.offerings} == {available}


def test_some_types_are_not_sold_as_spot() -> None:
    built = build("hpc7g.4xlarge")
    assert values(built, labels.CAPACITY_TYPE) == {"on-demand"}
    assert {offering.capacity_type for offering in built.offerings if offering.available} == {"on-demand"}


def test_a_node_class_narrows_zones_that_may_span_regions() -> None:
    cloud = CloudSettings(zones=("us-east-1a", "us-east-1b", "eu-west-2c"))
    built = build("m5.large", cloud, zones=("us-east-1b", "eu-west-2c", "us-east-1f"))
    available = [offering for offering in built.offerings if offering.available]
    assert values(built, labels.ZONE) == {offering.zone for offering in available} == {"us-east-1b", "eu-west-2c"}
    assert values(built, labels.REGION) == {"us-east-1", "eu-west-2"}
    assert values(built, ZONE_ID) == {offering.labels[ZONE_ID] for offering in available}


@pytest.mark.parametrize(
    ("zone", "region", "zone_id"),
    [
        ("us-east-1a", "us-east-1", "use1-az1"),
        ("ap-southeast-2c", "ap-southeast-2", "apse2-az3"),
        ("us-gov-west-1b", "us-gov-west-1", "usgw1-az2"),
        ("us-west-2-lax-1a", "us-west-2", "us-west-2-lax-1a"),
        ("test-zone-a", "default", "test-zone-a"),
    ],
)
def test_zone_labels(zone: str, region: str, zone_id: str) -> None:
    assert zone_labels(zone, "default") == {labels.REGION: region, ZONE_ID: zone_id}


def test_reservations() -> None:
    reservations = (
        Reservation("cr-1", "m5.large", "us-east-1a", 2),
        Reservation("cr-full", "m5.large", "us-east-1b", 0),
        Reservation("cr-far", "m5.large", "us-east-1f", 2),
        Reservation("cr-other", "c5.large", "us-east-1a", 2),
    )
    built = build("m5.large", reservations=reservations)
    reserved = [(o.reservation, o.reservation_capacity, o.price, o.available) for o in built.offerings if o.reservation]
    assert reserved == [("cr-1", 2, 10, True), ("cr-full", 0, 10, False), ("cr-far", 2, 10, False)]
    assert values(built, labels.RESERVATION_ID) == {"cr-1", "cr-full", "cr-far"}
    assert values(built, labels.CAPACITY_TYPE) == set(labels.CAPACITY_TYPES)


def test_spot_prices_scatter_around_the_discount() -> None:
    types = build_catalog(built_in(), NodeClass("default"), CloudSettings(spot_discount=0.7)).instance_types
    pairs = zip(types, built_in().machines, strict=True)
    swings = [price / (0.3 * machine.price) for one, machine in pairs for price in spot_prices(one)]
    assert 0.97 <= min(swings) < 0.975 < 1.025 < max(swings) <= 1.03
    assert mean(swings) == pytest.approx(1, abs=0.002)


def test_spot_prices_are_fixed_and_in_proportion_within_a_family() -> None:
    assert spot_prices(build("m5.large")) == [37_555_200, 38_832_000, 38_265_600]
    assert spot_prices(build("m5.xlarge")) == [2 * price for price in spot_prices(build("m5.large"))]


def test_spot_is_never_dearer_than_on_demand() -> None:
    cloud = CloudSettings(zones=tuple(f"us-east-1{letter}" for letter in "abcdef"), spot_discount=0)
    assert max(spot_prices(build("m5.large", cloud))) == 96_000_000
