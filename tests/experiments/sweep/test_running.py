"""Running variants: anywhere with the same results, through failures, and again after an interruption."""

import contextlib
import json
import multiprocessing
import os
import signal
import socket
import subprocess
import sys
import time
from functools import partial

import pytest
from msgspec.structs import replace

import sim
from sim.experiments.sweep import workers
from sim.experiments.sweep.running import RunQueue
from sim.experiments.sweep.variants import SweepInputs, Variant, load_variants
from sim.inputs import shipped_scenarios
from sim.model.pods import Pod
from sim.model.timeline import Apply
from sim.store.database import Database
from sim.store.results import Results

SEEDS = [1, 2, 3]


@pytest.fixture(scope="module")
def variants(tmp_path_factory):
    """Their file is gone before they run, so no worker can be reading it."""
    path = tmp_path_factory.mktemp("inputs") / "storm.yaml"
    path.write_bytes(shipped_scenarios()["spot-storm"].read_bytes())
    loaded = load_variants(SweepInputs([path]), {"timing.podStart": ["5s", "1m"]})
    path.unlink()
    return loaded


@pytest.fixture(scope="module")
def expected(variants):
    return runs_of(run_variants(variants, SEEDS))


@pytest.fixture
def store(tmp_path):
    return Results(Database(tmp_path / "runs.db", create=True), "sweep")


def run_variants(variants, seeds, *more, **options):
    with RunQueue(*more, **options) as queue:
        return queue.samples(queue.add(variants, seeds))


def in_two_batches(variants, some_workers):
    """The second is added while the first is under way."""
    with RunQueue(some_workers) as queue:
        first = queue.add(variants, SEEDS[:1])
        queue.wait(first[0])
        return runs_of(queue.samples([*first, *queue.add(variants, SEEDS[1:])]))


def runs_of(samples):
    return json.dumps([sample.runs for sample in samples])


def test_a_run_is_that_of_karpsim_run_with_the_same_seed(expected):
    alone = sim.run(sim.load("spot-storm", set={"timing.podStart": "5s", "seed": 2}))
    assert json.loads(expected)[0]["2"]["digest"] == alone.summary["digest"]


def test_results_do_not_depend_on_the_number_of_processes(variants, expected):
    with workers.Processes(2) as processes:
        assert in_two_batches(variants, processes) == expected
    assert multiprocessing.active_children() == []


def test_a_fault_loses_no_other_run_and_is_tried_again(variants, store):
    broken = Variant({}, replace(variants[0].scenario, initial=Apply(0, pods=(Pod("a/b", "no-such-shape", "1"),))))
    for _ in range(2):
        failed, ran = run_variants([broken, variants[1]], [1], store=store)
        assert (failed.runs, list(ran.runs)) == ({}, [1])
        assert "KeyError" in failed.failures[1].trace


class Deadly:
    def __reduce__(self):
        return os._exit, (1,)


def test_a_process_that_dies_loses_no_other_run(variants):
    with workers.Processes(1) as processes:
        outcomes = dict(processes([Deadly(), variants[0].scenario]))
    assert ("died" in outcomes[0].error, outcomes[1]["verdict"]) == (True, "converged")


def test_a_worker_that_is_still_starting_leaves_ctrl_c_to_the_sweep(variants):
    handler = signal.getsignal(signal.SIGINT)
    with workers._process() as pipe:
        (worker,) = multiprocessing.active_children()
        os.kill(worker.pid, signal.SIGINT)
        pipe.send(variants[0].scenario)
        assert (pipe.recv()["verdict"], signal.getsignal(signal.SIGINT)) == ("converged", handler)


def test_an_interrupted_sweep_resumes(variants, expected, store):
    def interrupt(done):
        if done == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_variants(variants, SEEDS, store=store, progress=interrupt)
    seen = []
    with RunQueue(store=store, progress=seen.append) as queue:
        jobs = queue.add(variants, SEEDS)
        assert queue.done == 4
        resumed = queue.samples(jobs)
    assert (runs_of(resumed), seen) == (expected, [5, 6])


def test_a_changed_scenario_or_a_fresh_sweep_runs_again(variants, store):
    run_variants(variants[:1], [1], store=store)
    seen = []
    for chosen, fresh in ((variants[1:], False), (variants[:1], True)):
        run_variants(chosen, [1], store=store, fresh=fresh, progress=seen.append)
    assert seen == [1, 1]


def test_a_worker_of_another_version_declines(variants):
    assert "not 0.0.0" in workers.attempt(variants[0].scenario, "0.0.0").error


@pytest.fixture
def dask_address(tmp_path):
    """A scheduler and two workers of two threads, each a process of its own on loopback."""
    pytest.importorskip("distributed")
    file = tmp_path / "scheduler.json"
    shared = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0", f"--scheduler-file={file}"]
    worker = ["distributed.cli.dask_worker", "--no-nanny", "--nthreads=2", f"--local-directory={tmp_path}"]
    with contextlib.ExitStack() as processes:
        for arguments in (["distributed.cli.dask_scheduler", "--port=0"], worker, worker):
            command = [sys.executable, "-m", *arguments, *shared]
            processes.callback(processes.enter_context(subprocess.Popen(command, cwd=tmp_path)).kill)
        deadline = time.monotonic() + 60
        while not (file.exists() and file.read_text().rstrip().endswith("}")) and time.monotonic() < deadline:
            time.sleep(0.1)
        yield json.loads(file.read_text())["address"]


def test_dask_gives_the_same_results(variants, expected, dask_address):
    assert in_two_batches(variants, partial(workers.on_dask, dask_address, print)) == expected


def test_an_address_with_no_scheduler_is_bad_input(variants, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf, pytest.raises(sim.InputError, match="no Dask scheduler"):
        deaf.bind(("127.0.0.1", 0))
        run_variants(variants, SEEDS, partial(workers.on_dask, f"tcp://127.0.0.1:{deaf.getsockname()[1]}", print))


def test_without_dask_the_extra_is_named(variants, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(sim.InputError, match="the extra `dask`"):
        run_variants(variants, SEEDS, partial(workers.on_dask, "unused", print))
