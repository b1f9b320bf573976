"""The table of families, and the rules that spell it out."""

import msgspec
import pytest

from sim.cloud.aws import MachineTable, built_in
from sim.cloud.aws.families import read_table
from sim.model.units import DOLLAR
from sim.model.values import decoder, encode

SMALL_TABLE = """
region = "eu-west-1"
prices_date = "May 2030"

[named.interfaces]
usual = { 2 = [3, 10], 16 = [8, 30] }

[[series]]
sizes = "large 2xlarge 4xlarge metal"
gib_per_vcpu = 4
interfaces = "usual"
efas = { 16 = 1, metal = 2 }
family.m1 = { usd_per_vcpu = 0.05, metal_markup = 1.1 }
family.c1 = { gib_per_vcpu = 2, usd_per_vcpu = 0.04, usd = { large = 0.1 } }
"""


def test_rules_are_spelled_out_for_each_size() -> None:
    machines = read_table(SMALL_TABLE).machines
    assert [(m.name, m.vcpus, m.memory_mib // 1024, m.interfaces, m.efas, m.price / DOLLAR) for m in machines] == [
        ("c1.large", 2, 4, 3, 0, 0.1),
        ("c1.2xlarge", 8, 16, 3, 0, 0.32),
        ("c1.4xlarge", 16, 32, 8, 1, 0.64),
        ("c1.metal", 16, 32, 8, 2, 0.64),
        ("m1.large", 2, 8, 3, 0, 0.1),
        ("m1.2xlarge", 8, 32, 3, 0, 0.4),
        ("m1.4xlarge", 16, 64, 8, 1, 0.8),
        ("m1.metal", 16, 64, 8, 2, 0.88),
    ]


@pytest.mark.parametrize(("right", "wrong"), [("efas", "efa"), ('"usual"', '"usaul"')])
def test_a_misspelt_fact_or_table_is_refused(right: str, wrong: str) -> None:
    with pytest.raises(msgspec.ValidationError):
        read_table(SMALL_TABLE.replace(right, wrong))


def test_every_built_in_machine_is_complete() -> None:
    machines = built_in().machines
    assert len({machine.name for machine in machines}) == len(machines)
    assert [m.name for m in machines if not (m.price and m.vcpus and m.memory_mib and m.interfaces)] == []


def test_the_table_survives_being_stored() -> None:
    stored = decoder(MachineTable).decode(encode(built_in()))
    assert stored == built_in()
    assert (stored.region, stored.prices_date) == ("us-east-1", "July 2026")
