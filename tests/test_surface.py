"""Pins what users' scripts rely on: commands, options, JSON keys and Python names.

After a change that is meant, `make surface` rewrites test_surface.yaml. Only additions keep old scripts working.
"""

import contextlib
import inspect
import json
import tempfile
from pathlib import Path

import pytest
import typer.main
import yaml
from typer.testing import CliRunner

import sim
from sim.cli import build_app
from sim.inputs import limits
from sim.model.scenario import FINDING_CODES

PINNED = Path(__file__).with_suffix(".yaml")
PODS = "start,end,cpu\n0,60,1\n"
CALLS = [
    "run pinned-spread",
    "run pinned-spread --name fixed --set karpenter.topologyDomains=reachable",
    "runs",
    "show 1",
    "events 1",
    "explain 1",
    "explain 1 deployment/metrics",
    "state 1",
    "compare 1 2",
    "verify",
    "report -o r.html",
    "check pinned-spread --change pinned-spread",
    "lint pinned-spread",
    "plan pinned-spread",
    "mend pinned-spread",
    "shrink pinned-spread -o small.yaml",
    "scale topology --sizes 10,20",
    "sweep pinned-spread --vary karpenter.topologyDomains=all-pools,reachable --seeds 2 --jobs 1",
    "import pods.csv",
    "catalog pinned-spread",
    "scenarios",
    "scenarios pinned-spread",
]
DATA = {
    *("after", "allocatable", "baseline", "before", "blocked", "byNodePool", "byWorkload", "counts", "dropped"),
    *("evidence", "existing", "fields", "figures", "findings", "inputs", "limits", "mergePatches", "owed", "payload"),
    *("pendingReasons", "requested", "scores", "set", "unschedulable", "verdicts"),
}
"""Mappings whose keys depend on the input."""
RECORDS_BY_NAME = {"bind", "workloads"}


def options():
    def of(command):
        spellings = (spelling for option in command.params for spelling in (*option.opts, *option.secondary_opts))
        return sorted(spelling for spelling in spellings if spelling.startswith("-"))

    return {name: of(command) for name, command in typer.main.get_command(build_app()).commands.items()}


def karpsim(call):
    done = CliRunner().invoke(build_app(), call.split(), env={"KARPSIM_DB": None})
    assert done.exit_code in (0, 1) and done.stdout, f"{call}: {done.output}"
    return done.stdout


def keys_in(value, path=""):
    """The path of each mapping, with each of its keys. A summary inside another document is not spelled out again."""
    name = path.rpartition(".")[2]
    if isinstance(value, list):
        yield from (found for item in value for found in keys_in(item, f"{path}[]"))
    elif not isinstance(value, dict) or name in DATA:
        return
    elif name in RECORDS_BY_NAME:
        yield from (found for item in value.values() for found in keys_in(item, f"{path}.*"))
    elif path and {"digest", "lookups"} <= value.keys():
        yield path, "<summary>"
    else:
        for key, item in value.items():
            yield path or ".", key
            yield from keys_in(item, f"{path}.{key}")


def json_keys():
    found = {}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("pods.csv").write_text(PODS)
        for call in CALLS:
            for path, key in keys_in(json.loads(karpsim(f"{call} --json"))):
                found.setdefault(call.split()[0], {}).setdefault(path, set()).add(key)
    return {command: {path: sorted(keys) for path, keys in paths.items()} for command, paths in found.items()}


def python_names():
    def of(value):
        return [name for name in dir(value) if not (name.startswith("_") or hasattr(Exception, name))]

    scenario = sim.load("pinned-spread")
    functions = [getattr(sim, name) for name in of(sim) if inspect.isfunction(getattr(sim, name))]
    values = {"sim": sim, "run": sim.run(scenario), "plan": sim.plan(scenario), "error": sim.InputError("")}
    names = {f"sim.{function.__name__}()": list(inspect.signature(function).parameters) for function in functions}
    return names | {what: of(value) for what, value in values.items()}


def words():
    variables = [limit.variable for limit in vars(limits).values() if isinstance(limit, limits.Limit)]
    return {"findings": sorted(FINDING_CODES), "limits": variables}


PARTS = {part.__name__: part for part in (options, json_keys, python_names, words)}


@pytest.mark.parametrize("part", PARTS)
def test_the_surface_is_as_pinned(part):
    assert PARTS[part]() == yaml.safe_load(PINNED.read_bytes())[part]


def test_every_command_but_record_has_its_json_pinned():
    assert options().keys() - {call.split()[0] for call in CALLS} == {"record"}


if __name__ == "__main__":
    surface = {name: part() for name, part in PARTS.items()}
    PINNED.write_text(yaml.safe_dump(surface, default_flow_style=None, sort_keys=False, width=110), encoding="utf-8")
