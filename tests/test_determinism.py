"""A seed fixes everything, and how an answer is worked out changes only the counters."""

import os
import subprocess
import sys

import pytest

import sim
from sim.engine import simulate

SHIPPED = ["pinned-spread", "stuck-drift", "spot-storm"]
PRINT_DIGESTS = "import sim, sys; print(*(sim.run(sim.load(name)).summary['digest'] for name in sys.argv[1:]))"


def outcome(name, **settings):
    return simulate(sim.load(name, set=settings), lambda _: None)


@pytest.mark.parametrize("name", SHIPPED)
@pytest.mark.parametrize(
    "setting",
    [{"karpenter.domainLookup": "scan"}, {"karpenter.interruptionLookup": "list"}, {"engine.shortcuts": False}],
    ids=["scan", "list", "no shortcuts"],
)
def test_the_plain_way_gives_the_same_run(name, setting):
    usual, plain = outcome(name), outcome(name, **setting)
    assert (plain.digest, plain.ending) == (usual.digest, usual.ending)


def test_another_seed_gives_another_run():
    assert outcome("spot-storm", seed=2).digest != outcome("spot-storm", seed=3).digest


@pytest.mark.parametrize("hash_seed", ["1", "2"])
def test_another_process_with_other_string_hashes_gives_the_same_digests(hash_seed):
    environment = os.environ | {"PYTHONHASHSEED": hash_seed}
    printed = subprocess.check_output([sys.executable, "-c", PRINT_DIGESTS, *SHIPPED], env=environment, text=True)
    assert printed.split() == [outcome(name).digest for name in SHIPPED]
