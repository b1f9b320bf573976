"""The share of a long run's time that goes on analysis: findings, their proofs, and incidents."""

import time
from argparse import Namespace
from collections import Counter

import pytest

from sim import runner
from sim.engine import simulate
from sim.experiments.mend.proofs import Prover
from tests.support import realistic


@pytest.mark.benchmark
def test_share_of_a_long_run_that_is_analysis(monkeypatch):
    """The parts of one run are timed, since the difference between two runs would be mostly noise."""
    seconds = Counter()

    def timed(name, function):
        def call(*arguments, **options):
            began = time.thread_time()
            result = function(*arguments, **options)
            seconds[name] += time.thread_time() - began
            return result

        return call

    def first_simulation(*arguments, observer, **options):
        monkeypatch.undo()  # any later one belongs to a proof
        return timed("simulation", simulate)(*arguments, observer=timed("observers", observer), **options)

    options = Namespace(pods=2000, workloads=200, hours=8, seed=1, pools=5, pdbs=None, without=())
    prover = Prover(list(realistic.documents(options)), {}, {})
    monkeypatch.setattr(runner, "simulate", first_simulation)
    summary = timed("run", runner.run)(prover.scenario, revise=prover.revised).summary
    whole, observing, concluding = seconds["run"], seconds["observers"], seconds["run"] - seconds["simulation"]
    print(f"\nof {whole:.1f} s of CPU, {observing / whole:.1%} observes events and {concluding / whole:.1%} concludes")
    assert summary["incidents"]
    assert summary["findings"]
