"""A run that the first release stored, with its EC2 table, a node class, a reservation, an outage and drift."""

import gzip
from pathlib import Path

import pytest

STORED = gzip.decompress((Path(__file__).parent / "released-ec2.db.gz").read_bytes())


@pytest.fixture(autouse=True)
def database(karpsim):
    Path("karpsim.db").write_bytes(STORED)


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ("runs", "converged"),
        ("show", "CONVERGED"),
        ("events --kind LaunchFailed", "us-east-1b"),
        ("events --kind NodeDrifted", "AMIDrift"),
        ("state --at 10m", "reserved"),
        ("state --at 5m -o yaml", "cr-1"),
        ("explain --at 5m", "us-east-1b"),
        ("explain nodepool/general", "NodePool general has"),
        ("verify", "OK"),
        ("compare 1 1", "converged"),
        ("report -o report.html", "report.html"),
    ],
)
def test_each_reading_command_reads_it_and_changes_nothing(karpsim, command, shown):
    done = karpsim(*command.split())
    assert (done.status, shown in done.out + done.err) == (0, True)
    assert Path("karpsim.db").read_bytes() == STORED


def test_its_state_is_what_the_release_showed(karpsim):
    assert karpsim("state", "--at", "20m", "--json").json["costHourly"] == 0.219794
