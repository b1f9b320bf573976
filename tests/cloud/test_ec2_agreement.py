"""The built-in catalog against the figures that Karpenter's AWS provider publishes."""

import csv
from pathlib import Path

import pytest

from sim.cloud.aws import build_catalog, built_in
from sim.model.catalog import InstanceType
from sim.model.labels import ARCH
from sim.model.pools import NodeClass
from sim.model.scenario import CloudSettings
from sim.model.units import DOLLAR, parse_amount

PUBLISHED = Path(__file__).parents[3] / "shared" / "data" / "catalog" / "ec2-us-east-1.csv"
RESOURCES = {
    "alloc_cpu": "cpu",
    "alloc_memory": "memory",
    "alloc_pods": "pods",
    "alloc_ephemeral_storage": "ephemeral-storage",
    "alloc_nvidia_gpu": "nvidia.com/gpu",
    "alloc_amd_gpu": "amd.com/gpu",
    "alloc_neuron": "aws.amazon.com/neuron",
    "alloc_neuroncore": "aws.amazon.com/neuroncore",
    "alloc_efa": "vpc.amazonaws.com/efa",
    "alloc_pod_eni": "vpc.amazonaws.com/pod-eni",
}
LABELS = {"arch": ARCH} | {
    column: f"karpenter.k8s.aws/instance-{name}"
    for column, name in {
        "family": "family",
        "size": "size",
        "category": "category",
        "generation": "generation",
        "cpu_manufacturer": "cpu-manufacturer",
        "cpu_mhz": "cpu-sustained-clock-speed-mhz",
        "hypervisor": "hypervisor",
        "vcpu": "cpu",
        "memory_mib": "memory",
        "gpu_name": "gpu-name",
        "gpu_manufacturer": "gpu-manufacturer",
        "gpu_count": "gpu-count",
        "gpu_memory_mib": "gpu-memory",
        "accelerator_name": "accelerator-name",
        "accelerator_manufacturer": "accelerator-manufacturer",
        "accelerator_count": "accelerator-count",
        "local_nvme_gb": "local-nvme",
        "network_mbps": "network-bandwidth",
        "ebs_mbps": "ebs-bandwidth",
        "encryption_in_transit": "encryption-in-transit-supported",
        "flex": "capability-flex",
    }.items()
}

Rows = dict[str, dict[str, str]]
Types = dict[str, InstanceType]

pytestmark = pytest.mark.skipif(not PUBLISHED.exists(), reason="the published figures are not beside this checkout")


@pytest.fixture(scope="module")
def rows() -> Rows:
    with PUBLISHED.open(newline="") as file:
        return {row["instance_type"]: row for row in csv.DictReader(file) if row["on_demand_usd_per_hour"]}


@pytest.fixture(scope="module")
def types() -> Types:
    return {one.name: one for one in build_catalog(built_in(), NodeClass("default"), CloudSettings()).instance_types}


def test_every_priced_type_is_there(rows: Rows, types: Types) -> None:
    assert rows.keys() <= types.keys()


def test_allocatable_is_exact(rows: Rows, types: Types) -> None:
    for name, row in rows.items():
        published = {key: parse_amount(key, row[column]) for column, key in RESOURCES.items() if row[column]}
        assert types[name].allocatable == published, name


def test_labels_are_exact(rows: Rows, types: Types) -> None:
    for name, row in rows.items():
        ours = {requirement.key: requirement.only_value or "" for requirement in types[name].requirements}
        assert {column: ours[key] for column, key in LABELS.items()} == {column: row[column] for column in LABELS}, name


def test_prices_are_within_half_a_percent(rows: Rows) -> None:
    ours = {machine.name: machine.price / DOLLAR for machine in built_in().machines}
    for name, row in rows.items():
        assert ours[name] == pytest.approx(float(row["on_demand_usd_per_hour"]), rel=0.005), name
