"""Where simulations run: in this process, in a pool of processes, or on a Dask cluster."""

import contextlib
import itertools
import multiprocessing
import os
import signal
import threading
import traceback
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple

from sim.model.errors import InputError
from sim.model.plain import Json
from sim.model.scenario import Scenario
from sim.runner import summary_of
from sim.store.model import exact_version

_CONNECT_SECONDS = 10
_one_at_a_time = threading.Lock()
"""A Dask worker has several threads. The simulator's interned values are not safe among them."""


class Failure(NamedTuple):
    """The reason why one run gave no summary."""

    error: str
    trace: str = ""
    """Python's traceback, if the fault is in karpsim."""


Outcomes = Generator[tuple[int, Json | Failure], None, None]
Workers = Callable[[Sequence[Scenario]], Outcomes]
"""Gives the position and the outcome of each scenario as it ends. Closing the generator abandons the rest.

The caller may append scenarios between two outcomes, and those are run too.
"""


def attempt(scenario: Scenario, version: str | None = None) -> Json | Failure:
    """`version` is that of the karpsim that asks, if it may be another installation."""
    if version not in (None, exact_version()):
        return Failure(f"the worker has karpsim {exact_version()}, not {version}")
    try:
        with _one_at_a_time:
            return summary_of(scenario)
    except InputError as error:
        return Failure(str(error))
    except Exception as error:
        return Failure(f"a bug in karpsim: {error!r}", traceback.format_exc())


def in_this_process(scenarios: Sequence[Scenario]) -> Outcomes:
    yield from enumerate(map(attempt, scenarios))


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Processes(contextlib.ExitStack):
    """Workers in processes that start when they are first needed, and stay for later batches until this is closed.

    Not a ProcessPoolExecutor: there, one death fails every run, and Ctrl-C cannot stop those under way.
    """

    def __init__(self, jobs: int) -> None:
        super().__init__()
        self._jobs = jobs
        self._idle: list[Connection] = []

    def __call__(self, scenarios: Sequence[Scenario]) -> Outcomes:
        busy: dict[Connection, int] = {}
        missing = min(self._jobs, len(scenarios)) - len(self._idle)
        self._idle += [self.enter_context(_process()) for _ in range(missing)]  # all at once, as each is slow to start
        sent = self._send(scenarios, 0, busy)
        while busy:
            ready = wait(busy)
            pipe = next(pipe for pipe in busy if pipe in ready)
            ended = busy.pop(pipe), self._receive(pipe)
            sent = self._send(scenarios, sent, busy)  # so that no worker waits for the caller
            yield ended
            sent = self._send(scenarios, sent, busy)

    def _send(self, scenarios: Sequence[Scenario], position: int, busy: dict[Connection, int]) -> int:
        """Gives the next scenarios to the free workers. Returns the position of the first that is left."""
        while position < len(scenarios) and len(busy) < self._jobs:
            pipe = self._idle.pop() if self._idle else self.enter_context(_process())
            with contextlib.suppress(OSError):  # a death shows when its answer is read
                pipe.send(scenarios[position])
            busy[pipe], position = position, position + 1
        return position

    def _receive(self, pipe: Connection) -> Json | Failure:
        try:
            outcome: Json | Failure = pipe.recv()
        except (EOFError, OSError):
            return Failure("its process died, perhaps for lack of memory")
        self._idle.append(pipe)
        return outcome


@contextlib.contextmanager
def _process() -> Iterator[Connection]:
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("spawn").Process(target=_serve, args=(theirs,), daemon=True)
    with ours:
        with theirs, _ctrl_c_ignored():
            process.start()
        try:
            yield ours
        finally:
            process.kill()
            process.join()


@contextlib.contextmanager
def _ctrl_c_ignored() -> Iterator[None]:
    """A process that starts now inherits this, so it leaves Ctrl-C to the sweep even while it is still importing."""
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


def _serve(pipe: Connection) -> None:
    """A worker ends with the sweep, even if that is killed."""

    def end_with_the_sweep() -> None:
        if sweep := multiprocessing.parent_process():
            sweep.join()
            os._exit(0)

    threading.Thread(target=end_with_the_sweep, daemon=True).start()
    with contextlib.suppress(EOFError, OSError):
        while True:
            pipe.send(attempt(pipe.recv()))


def on_dask(address: str, remark: Callable[[str], None], scenarios: Sequence[Scenario]) -> Outcomes:
    """Scenarios and summaries travel through the scheduler, so the workers need karpsim but none of our files."""
    try:
        import distributed
    except ImportError:
        raise InputError("needs the extra `dask`: pip install distributed", "--dask") from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers there: {error}", f"--dask {address}") from None
    with contextlib.closing(client):
        if not client.nthreads():
            remark("the Dask cluster has no workers yet; waiting for some")
        ending, positions = distributed.as_completed(loop=client.loop), dict[Any, int]()
        for ended in itertools.count():
            for scenario in scenarios[len(positions) :]:
                future = client.submit(attempt, scenario, exact_version(), pure=False)
                positions[future] = len(positions)
                ending.add(future)
            if ended == len(positions):
                return
            future = next(ending)
            yield positions[future], _outcome_of(future)


def _outcome_of(future: Any) -> Json | Failure:
    try:
        outcome: Json | Failure = future.result()
    except CancelledError:
        return Failure("Dask cancelled it, perhaps because its scheduler has gone")
    except Exception as error:
        return Failure(f"Dask could not run it: {error!r}")
    return outcome
