"""Each command, as a user calls it."""

import contextlib
import re
import shlex
import sqlite3
from pathlib import Path

import pytest
import typer

import sim.api
from sim.cli import build_app

REACHABLE = "--set=karpenter.topologyDomains=reachable"
MANUAL = (Path(__file__).parents[2] / "docs" / "commands.md").read_text(encoding="utf-8")


def edit_database(script):
    with contextlib.closing(sqlite3.connect("karpsim.db")) as connection:
        connection.executescript(script)


def test_run_prints_the_verdict_first_and_show_prints_it_again(karpsim):
    done = karpsim("run", "pinned-spread")
    assert (done.status, done.err) == (0, "")
    assert done.out.startswith("STUCK: 2 pods are pending")
    assert "unsatisfiable topology constraint for topology spread, key=topology.kubernetes.io/zone" in done.out
    assert "prices are us-east-1 list prices of" in done.out
    assert karpsim("show").out == done.out


def test_run_takes_settings(karpsim):
    summary = karpsim("run", "pinned-spread", REACHABLE, "--seed=7", "--duration=1h", "--name=fixed", "--json").json
    wanted = {"run": 1, "name": "fixed", "seed": 7, "status": "finished", "verdict": "converged"}
    assert summary.items() >= {**wanted, "simulatedSeconds": 3600}.items()
    assert karpsim("show", "fixed", "--json").json == summary


def test_a_run_cut_short_is_not_held_to_what_the_whole_one_expects(karpsim):
    done = karpsim("run", "spot-storm", "--duration", "5m")
    assert (done.status, "`expect` is not checked" in done.err) == (0, True)
    assert karpsim("run", "spot-storm", "--duration", "5m", "--expect", "pods.lost>=1").status == 1
    assert karpsim("run", "spot-storm", "--duration", "15m1s").status == 1


def test_an_expectation_that_fails_exits_1(karpsim):
    assert karpsim("run", "pinned-spread", "--expect", "stuck", "--expect", "pods.pending<=2").status == 0
    done = karpsim("run", "pinned-spread", "--expect", "converged", "--json")
    assert (done.status, done.json["verdict"]) == (1, "stuck")
    assert "expected verdict converged, but it is stuck" in done.err
    assert karpsim("run", "pinned-spread", "--set", "expect.verdict=converged", "--expect", "stuck").status == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("run pinned-sprad", "did you mean pinned-spread"),
        ("run bad.yaml", "bad.yaml:3"),
        ("run pinned-spread --duration soon", "--duration soon: not a duration"),
        ("run pinned-spread --set seed", "NAME=VALUE"),
        ("run pinned-spread --expect pods.pendng=0", "did you mean pending"),
        ("run pinned-spread --name ''", "--name"),
        ("run pinned-spread --report r.pdf", ".html or .md"),
        ("run pinned-spread --report none/r.html", "folder does not exist"),
        ("run pinned-spread --db r.html --report r.html", "is an input"),
        ("run bad.yaml --report bad.yaml", "is an input"),
        ("run pinned-spread --db bad.yaml", "not a karpsim database"),
        ("run pinned-spread --db .", "is not a file"),
        ("run pinned-spread --db none/runs.db", "folder does not exist"),
        ("run pinned-spread --colour", "--colour"),
        ("show", "no such database"),
        ("events --from 2m --to 1m", "later than"),
        ("scenarios spot-strom", "did you mean spot-storm"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(karpsim, tmp_path, arguments, cause):
    bad = tmp_path / "bad.yaml"
    bad.write_text("apiVersion: karpsim/v1\nkind: Scenario\nspec: {sed: 1}\n")
    done = karpsim(*shlex.split(arguments))
    assert (done.status, done.out, list(tmp_path.iterdir())) == (2, "", [bad])
    assert cause in done.err
    assert "Traceback" not in done.err


def test_a_fault_exits_3(karpsim, monkeypatch):
    monkeypatch.setattr(sim.api, "plan_of", lambda *_: 1 / 0)
    done = karpsim("plan", "pinned-spread")
    assert (done.status, "a bug in karpsim" in done.err) == (3, True)


def test_runs_lists_finished_and_unfinished_runs(karpsim):
    karpsim("run", "pinned-spread")
    karpsim("run", "pinned-spread", REACHABLE)
    edit_database("UPDATE runs SET status = 'unfinished', summary = NULL, digest = NULL WHERE id = 1")
    assert [line.split()[3] for line in karpsim("runs").out.splitlines()] == ["VERDICT", "unfinished", "converged"]
    first, second = karpsim("runs", "--json").json["runs"]
    assert (first["verdict"], second["command"]) == (None, f"karpsim run pinned-spread {REACHABLE}")
    assert karpsim("show", 1).out.startswith("UNFINISHED")
    assert karpsim("verify", 1, "--json").json.items() >= {"status": "unfinished", "ok": True}.items()


def test_the_database_can_be_named_by_the_environment(karpsim, tmp_path, monkeypatch):
    monkeypatch.setenv("KARPSIM_DB", "other.db")
    karpsim("run", "pinned-spread")
    assert [path.name for path in tmp_path.iterdir()] == ["other.db"]


def test_events_are_filtered_and_their_times_can_be_given_back(karpsim):
    total = karpsim("run", "spot-storm", "--json").json["events"]
    assert [event["seq"] for event in karpsim("events", "--json").json["events"]] == list(range(1, total + 1))
    for line in karpsim("events", "--kind=NodeRegistered", "--from=1m").out.splitlines()[1:3]:
        seq, at, _, kind, _, name = line.split()
        subject = f"--subject=node/{name.removeprefix('name=')}"
        (event,) = karpsim("events", subject, "--from", at, "--to", at, "--kind", kind, "--json").json["events"]
        assert (event["seq"], f"name={event['payload']['name']}") == (int(seq), name)
    assert karpsim("events", "--kind=JobFinished", "--json").json == {"run": 1, "events": []}
    assert karpsim("events", "--kind=Nothing", "--json")[:2] == (2, "")


def test_verify_exits_1_on_a_changed_run(karpsim):
    karpsim("run", "pinned-spread")
    assert karpsim("verify", "--rerun").out.startswith("OK: Run 1")
    edit_database("UPDATE events SET cause = NULL")
    assert karpsim("verify").status == karpsim("verify", "--json").status == 1


def test_plan_stores_nothing(karpsim, tmp_path):
    assert "launch a node in NodePool monitoring" in karpsim("plan", "pinned-spread").out
    assert list(karpsim("plan", "pinned-spread", "--json").json) == ["bind", "provision", "disrupt"]
    assert karpsim("plan", "pinned-spread", "--only=bind", "--no-expand", "--json").json == {"bind": {}}
    assert list(tmp_path.iterdir()) == []


def test_catalog_lists_every_type_or_those_of_each_pool(karpsim):
    every = {entry["name"]: entry for entry in karpsim("catalog", "--json").json["instanceTypes"]}
    assert every["m5.large"].items() >= {"nodePools": [], "cpu": 1.93, "pods": 29, "onDemandPrice": 0.096}.items()
    pooled = {entry["name"]: entry for entry in karpsim("catalog", "pinned-spread", "--json").json["instanceTypes"]}
    assert ("t3.large" in pooled, pooled["m6i.large"]["nodePools"]) == (False, ["batch", "monitoring"])
    assert "us-east-1 list prices of" in karpsim("catalog").out


def test_a_printed_scenario_runs_as_the_shipped_one(karpsim, tmp_path):
    assert "pinned-spread" in [entry["name"] for entry in karpsim("scenarios", "--json").json["scenarios"]]
    assert "stuck-drift" in karpsim("scenarios").out
    (tmp_path / "copy.yaml").write_text(karpsim("scenarios", "pinned-spread").out)
    assert len({karpsim("run", name, "--json").json["digest"] for name in ("copy.yaml", "pinned-spread")}) == 1


def test_the_help_cuts_no_command_short(karpsim, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    commands = karpsim("--help").out.partition("Simulate:")[2]
    assert commands and "..." not in commands


def test_the_manual_has_every_command_and_option():
    for name, command in typer.main.get_command(build_app()).commands.items():
        assert f"\n## {name}\n" in MANUAL
        options = [option for parameter in command.params for option in parameter.opts if option.startswith("--")]
        assert [option for option in options if option not in MANUAL] == []


def test_the_manuals_examples_run(karpsim):
    # `record` would reach whatever cluster the kubeconfig names. Its own tests give it a server of their own.
    # `import` needs a user's files, so its own tests bring those.
    examples = re.findall(r"^karpsim (?!record|import)(.*)", MANUAL, re.MULTILINE)
    assert [example for example in examples if karpsim(*shlex.split(example, comments=True)).status] == []
