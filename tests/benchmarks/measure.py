"""Time and peak memory of Python run in a fresh process."""

import subprocess
import sys
from typing import NamedTuple

# A process starts with its parent's peak memory as its own, so a small launcher stands between it and pytest.
LAUNCHER = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run([sys.executable, *sys.argv[1:]], check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


class Measured(NamedTuple):
    output: str
    seconds: float
    cpu_seconds: float
    mebibytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s ({self.cpu_seconds:.2f} s of CPU), {self.mebibytes:,.0f} MiB"


def python(*arguments, checkout=None):
    """With a `checkout` of karpsim, `-m sim.cli` runs that one."""
    command = [sys.executable, "-c", LAUNCHER, *arguments]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, cwd=checkout)
    output, _, figures = done.stdout.rstrip().rpartition("\n")
    seconds, cpu_seconds, kibibytes = map(float, figures.split())
    return Measured(output, seconds, cpu_seconds, kibibytes / 1024)
