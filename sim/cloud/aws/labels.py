"""The well-known labels of an instance type, as requirements."""

import functools
import re

from sim.cloud.aws.images import Image
from sim.cloud.aws.zones import ZONE_ID
from sim.model.labels import (
    ARCH,
    INSTANCE_TYPE,
    OS,
    RESERVATION_ID,
    RESERVATION_INTERRUPTIBLE,
    RESERVATION_TYPE,
    WINDOWS_BUILD,
)
from sim.model.machines import Devices, Machine
from sim.model.requirements import Requirement

_DOMAIN = "karpenter.k8s.aws/"
PLACEMENT_GROUP_ID = f"{_DOMAIN}placement-group-id"
RESERVATION_KEYS = (RESERVATION_ID, RESERVATION_TYPE, RESERVATION_INTERRUPTIBLE)
_TENANCY = Requirement.one_of(f"{_DOMAIN}instance-tenancy", "default", "dedicated")

_FAMILY = re.compile(r"([a-z]+)(?:-[0-9]+tb)?([0-9]+)")  # g4dn is g and 4; u-6tb1 is u and 1

_Facts = dict[str, str | int | bool | None]
"""By the part of the label's key after the domain. None where the label does not apply."""


def machine_requirements(machine: Machine, image: Image) -> list[Requirement]:
    """All but those that depend on where and how it is bought."""
    return [
        _only(INSTANCE_TYPE, machine.name),
        _only(ARCH, machine.arch),
        *image_requirements(machine, image),
        _TENANCY,
        *[_provider_label(name, value) for name, value in _facts(machine).items()],
    ]


def image_requirements(machine: Machine, image: Image) -> list[Requirement]:
    os = image.os_on(machine)
    return [_only(OS, os), _only(WINDOWS_BUILD, image.windows_build if os else "")]


@functools.cache
def provider_keys() -> frozenset[str]:
    any_machine = Machine("m5.large", price=0, arch="", vcpus=0, memory_mib=0, interfaces=0, addresses=0)
    return frozenset(
        {
            *(_DOMAIN + name for name in _facts(any_machine)),
            _TENANCY.key,
            ZONE_ID,
            PLACEMENT_GROUP_ID,
            *RESERVATION_KEYS,
        }
    )


def _facts(machine: Machine) -> _Facts:
    family = machine.family
    parts = _FAMILY.match(family)
    return {
        "instance-family": family,
        "instance-size": machine.size,
        "instance-category": parts[1] if parts else None,
        "instance-generation": parts[2] if parts else None,
        "instance-capability-flex": "-flex" in family,
        "instance-cpu": machine.vcpus,
        "instance-memory": machine.memory_mib,
        "instance-cpu-manufacturer": machine.cpu_maker or None,
        "instance-cpu-sustained-clock-speed-mhz": machine.cpu_mhz,  # Karpenter writes 0 if EC2 gives none
        "instance-hypervisor": machine.hypervisor,  # that of bare metal exists, and is empty
        "instance-encryption-in-transit-supported": machine.encrypts,
        "nitro-sandbox": machine.enclaves,
        "instance-network-bandwidth": machine.network_mbps or None,
        "instance-ebs-bandwidth": machine.ebs_mbps or None,
        "instance-local-nvme": machine.store_gb if machine.nvme and machine.store_gb else None,
        "instance-gpu-memory": machine.gpus.memory_mib if machine.gpus else None,
        **_device_facts("gpu", machine.gpus),
        **_device_facts("accelerator", machine.accelerators),
    }


@functools.lru_cache(maxsize=256)
def _device_facts(kind: str, devices: Devices | None) -> _Facts:
    return {
        f"instance-{kind}-name": devices.name if devices else None,
        f"instance-{kind}-manufacturer": devices.maker if devices else None,
        f"instance-{kind}-count": devices.count if devices else None,
    }


@functools.lru_cache(maxsize=4096, typed=True)
def _provider_label(name: str, value: str | int | bool | None) -> Requirement:
    return Requirement.one_of(_DOMAIN + name, *() if value is None else [str(value).lower()])


def _only(key: str, value: str) -> Requirement:
    """With no value, it reads as DoesNotExist."""
    return Requirement.one_of(key, value) if value else Requirement.one_of(key)
