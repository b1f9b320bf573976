"""Spells out the rules of families.toml as one Machine for each size of each family."""

import functools
import tomllib
from importlib import resources
from typing import Any

import msgspec

from sim.model.machines import Devices, Machine, MachineTable
from sim.model.units import DOLLAR

Rules = dict[str, Any]
"""A value or a size table for each fact."""

_SMALL_SIZES = {"nano": 1, "micro": 1, "small": 1, "medium": 1, "large": 2, "xlarge": 4}


class _Facts(msgspec.Struct, forbid_unknown_fields=True):
    """What the file may say of one size. A total, where there is one, overrides the rates."""

    interfaces: tuple[int, int]
    arch: str = "amd64"
    cpu_maker: str = "intel"
    cpu_mhz: int = 0
    hypervisor: str = "nitro"
    gib: float = 0
    gib_per_vcpu: float = 0
    usd: float = 0
    usd_per_vcpu: float = 0
    usd_per_gib: float = 0
    metal_markup: float = 1
    spot: bool = True
    branches: int = 0
    efas: int = 0
    network_mbps: int = 0
    ebs_mbps: int = 0
    encrypts: bool = True
    enclaves: bool = False
    store_gb: int = 0
    store_gb_per_vcpu: float = 0
    nvme: bool = True
    gpu: str = ""
    gpu_maker: str = "nvidia"
    gpu_mib: int = 0
    gpus: int = 0
    accelerator: str = ""
    accelerator_maker: str = "aws"
    accelerators: int = 0
    neuron_cores: int = 0
    cards: int = 1
    ena: bool = True
    nests: bool = False
    clusters: bool = True
    volumes: int = 27
    volumes_shared: bool = True


@functools.cache
def built_in() -> MachineTable:
    return read_table(resources.files(__package__).joinpath("families.toml").read_text(encoding="utf-8"))


def read_table(text: str) -> MachineTable:
    """Families come out in order of name, so that rearranging the file changes no run."""
    document = tomllib.loads(text)
    families: dict[str, Rules] = {}
    for series in document["series"]:
        for family, own in series.pop("family").items():
            families[family] = _with_names_resolved(series | own, document["named"])
    machines = [machine for family in sorted(families) for machine in _machines(family, families[family])]
    return MachineTable(document["region"], document["prices_date"], tuple(machines))


def _with_names_resolved(rules: Rules, named: dict[str, Rules]) -> Rules:
    names = {fact: rule for fact, rule in rules.items() if fact in named and isinstance(rule, str)}
    return rules | {fact: named[fact].get(name, name) for fact, name in names.items()}


def _machines(family: str, rules: Rules) -> list[Machine]:
    sizes = _vcpus_by_size(rules.pop("sizes").split(), rules.pop("vcpus", {}))
    size_tables = {fact: _values_by_size(rule, sizes) for fact, rule in rules.items() if isinstance(rule, dict)}
    constants = {fact: rule for fact, rule in rules.items() if fact not in size_tables}
    machines = []
    for size, vcpus in sizes.items():
        facts = constants | {fact: by_size[size] for fact, by_size in size_tables.items() if size in by_size}
        machines.append(_machine(f"{family}.{size}", vcpus, msgspec.convert(facts, _Facts)))
    return machines


def _vcpus_by_size(sizes: list[str], exceptions: dict[str, int]) -> dict[str, int]:
    vcpus: dict[str, int] = {}
    for size in sizes:
        vcpus[size] = exceptions.get(size) or (max(vcpus.values()) if size == "metal" else _usual_vcpus(size))
    return vcpus


def _usual_vcpus(size: str) -> int:
    """Both 24xlarge and metal-24xl are 24 times an xlarge."""
    return _SMALL_SIZES.get(size) or int(size.removeprefix("metal-").partition("xl")[0]) * _SMALL_SIZES["xlarge"]


def _values_by_size(size_table: Rules, sizes: dict[str, int]) -> dict[str, Any]:
    """The value for each size that the table names, or whose vCPUs reach one of its thresholds."""
    thresholds = sorted((int(key) for key in size_table if key.isdigit()), reverse=True)
    by_size = {}
    for size, vcpus in sizes.items():
        for threshold in thresholds:
            if threshold <= vcpus:
                by_size[size] = size_table[str(threshold)]
                break
    return by_size | size_table


def _machine(name: str, vcpus: int, facts: _Facts) -> Machine:
    metal = ".metal" in name
    gib = facts.gib or facts.gib_per_vcpu * vcpus
    usd = facts.usd or (facts.usd_per_vcpu * vcpus + facts.usd_per_gib * gib) * (facts.metal_markup if metal else 1)
    interfaces, addresses = facts.interfaces
    return Machine(
        name=name,
        price=round(usd * DOLLAR),
        arch=facts.arch,
        vcpus=vcpus,
        memory_mib=round(gib * 1024),
        interfaces=interfaces,
        addresses=addresses,
        cpu_maker=facts.cpu_maker,
        cpu_mhz=facts.cpu_mhz,
        hypervisor="" if metal else facts.hypervisor,
        branch_interfaces=facts.branches,
        efas=facts.efas,
        network_mbps=facts.network_mbps,
        ebs_mbps=facts.ebs_mbps,
        store_gb=facts.store_gb or int(facts.store_gb_per_vcpu * vcpus),
        nvme=facts.nvme,
        encrypts=facts.encrypts,
        enclaves=facts.enclaves and not metal,
        spot=facts.spot,
        gpus=Devices(facts.gpu, facts.gpu_maker, facts.gpus, memory_mib=facts.gpu_mib) if facts.gpu else None,
        accelerators=_accelerators(facts) if facts.accelerator else None,
        network_cards=facts.cards,
        ena=facts.ena,
        nested_virtualization=facts.nests and not metal,
        cluster_placement=facts.clusters,
        ebs_attachments=facts.volumes,
        ebs_attachments_shared=facts.volumes_shared,
    )


def _accelerators(facts: _Facts) -> Devices:
    return Devices(facts.accelerator, facts.accelerator_maker, facts.accelerators, neuron_cores=facts.neuron_cores)
