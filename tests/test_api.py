"""The Python API."""

import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import pytest

import sim


def modules_after(code):
    script = f"import sys, sim; {code}; print(*sys.modules)"
    return set(
        subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True).stdout.split()
    )


def test_the_public_names():
    assert dir(sim) == ["InputError", "__version__", "load", "open", "plan", "run"]
    assert all(getattr(sim, name) for name in dir(sim))
    assert not {module.name for module in pkgutil.iter_modules(sim.__path__)} & set(sim.__all__)


def test_nothing_is_imported_before_it_is_needed(tmp_path):
    db = str(tmp_path / "runs.db")
    sim.run(sim.load("pinned-spread"), db)
    assert not {"sim.api", "msgspec", "rich"} & modules_after("import sim.cli; sim.cli.build_app()")
    assert "sqlalchemy" not in modules_after("list(sim.run(sim.load('pinned-spread')).records())")
    assert not {"alembic", "matplotlib"} & modules_after(f"sim.run(sim.load('pinned-spread'), {db!r})")


def test_a_result_is_not_changed_through_its_dict():
    result = sim.run(sim.load("pinned-spread"))
    result.to_dict()["pods"].clear()
    assert (result.verdict, result.to_dict()["pods"]["pending"], result.to_dict()["run"]) == ("stuck", 2, None)


def test_a_plan_expands_workloads_unless_told_not_to():
    scenario = sim.load("pinned-spread")
    assert len(sim.plan(scenario).to_dict()["bind"]) == 4
    assert sim.plan(scenario, expand=False, only="bind").to_dict() == {"bind": {}}


def test_misuse_is_an_input_error():
    with pytest.raises(sim.InputError, match=r"sim\.load"):
        sim.run("pinned-spread")
    with pytest.raises(sim.InputError, match="bind, provision, disrupt"):
        sim.plan(sim.load("pinned-spread"), only="all")


def test_the_manuals_examples_run(tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[1] / "docs" / "python.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
    printed = capsys.readouterr().out
    assert printed.startswith("all-pools stuck ") and "\nreachable converged 0\n" in printed
    assert " because of " in printed


def test_a_plain_run_loads_no_library_of_the_experiments(tmp_path):
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "sim.cli",
        "run",
        "pinned-spread",
        "--db",
        tmp_path / "runs.db",
    ]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "sim.runner" in imported
    assert [name for name in ("scipy", "numpy", "optuna", "matplotlib") if name in imported] == []
