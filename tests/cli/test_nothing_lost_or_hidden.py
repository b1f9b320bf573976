"""No command loses a database, leaks a secret, reuses a stale result, or hides a doubt about its verdict."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import yaml
from msgspec.structs import replace

import sim
from sim.cli.check_markdown import check_markdown
from sim.inputs import loading
from sim.store import model
from tests.support.builders import pool, workload

TESTS = Path(__file__).parents[1]
SECRET = "hunter2"
ONCE = ("--seeds=1", "--jobs=1")


@pytest.fixture
def cluster(karpsim):
    node_class = {"apiVersion": "karpenter.k8s.aws/v1", "kind": "EC2NodeClass", "metadata": {"name": "default"}}
    node_class["spec"] = {"amiSelectorTerms": [{"alias": "al2023@latest"}]}
    Path("cluster.yaml").write_text(yaml.safe_dump_all([node_class, pool(), workload("web", 2)]))
    return "cluster.yaml"


@pytest.mark.parametrize(
    "command",
    [
        "shrink pinned-spread -o kept.md",
        "run pinned-spread --report kept.md",
        "sweep pinned-spread --csv kept.md",
        "sweep pinned-spread --csv kept.md-wal",
        "check pinned-spread --change pinned-spread --markdown link",
    ],
)
def test_no_output_replaces_a_database(karpsim, command):
    kept = Path(shutil.copy(TESTS / "store/format-0001.db", "kept.md"))
    Path("link").symlink_to(kept)
    before, done = kept.read_bytes(), karpsim(*command.split())
    assert (done.status, "is a database" in done.err, kept.read_bytes() == before) == (2, True, True)


@pytest.mark.parametrize("output", [("--json",), ()])
def test_a_varied_secret_is_written_nowhere(karpsim, cluster, output):
    vary = f"--vary=ec2nodeclass/default:spec.userData={SECRET}-a,{SECRET}-b"
    done = karpsim("sweep", cluster, vary, *ONCE, "--csv=runs.csv", "--report=page.md", *output)
    assert (done.status, "(value 2)" in done.out, SECRET in done.out + done.err) == (0, True, False)
    assert not [name for name in ("runs.csv", "page.md", "karpsim.db") if SECRET.encode() in Path(name).read_bytes()]


def test_a_sweep_costs_the_recorded_period_as_run_does(karpsim, cluster):
    inputs = (cluster, TESTS / "fuzz/samples/prometheus.json", "--duration=2h")
    cost, study = karpsim("run", *inputs, "--json").json["cost"], karpsim("sweep", *inputs, *ONCE, "--json").json
    assert study["variants"][0]["measures"]["cost"]["mean"] == cost["overHistory"] != cost["total"]


def test_the_model_changes_with_the_code(tmp_path, monkeypatch):
    monkeypatch.setattr(model, "_PACKAGE", tmp_path)
    ids = []
    for folder, name in (("engine", "a.py"), ("cli", "b.py"), ("cloud", "c.toml")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / name).write_text("x = 1")
        ids.append(model.model_id.__wrapped__())
    assert ids[0] == ids[1] != ids[2]


def test_a_sweep_does_not_reuse_the_results_of_other_code(karpsim, cluster, monkeypatch):
    karpsim("sweep", cluster, *ONCE)
    assert "found in the database" in karpsim("sweep", cluster, *ONCE).err
    monkeypatch.setattr(model, "model_id", lambda: "other")
    assert "found in the database" not in karpsim("sweep", cluster, *ONCE).err


@pytest.mark.parametrize(("version", "headline"), [("0.1.0", "MODEL CHANGED"), (model.exact_version(), "FAILED")])
def test_a_rerun_that_differs_blames_the_model_only_if_it_changed(karpsim, cluster, monkeypatch, version, headline):
    from sim.analysis.audit import verify

    karpsim("run", cluster)
    with closing(sqlite3.connect("karpsim.db")) as connection, connection:
        connection.execute("UPDATE runs SET version = ?", [version])
    assert karpsim("verify", "--rerun").status == 0
    simulate = verify.simulate
    monkeypatch.setattr(verify, "simulate", lambda one, *rest, **named: simulate(replace(one, seed=9), *rest, **named))
    done = karpsim("verify", "--rerun")
    assert (done.status, done.out.startswith(headline)) == (1, True)


def test_an_incomplete_input_is_named_beside_every_verdict(karpsim, cluster, monkeypatch):
    def with_doubts(*given, real=loading.load_with_manifests, **named):
        scenario, manifests = real(*given, **named)
        return replace(scenario, incomplete=("a store was down",), warnings=("a field is misspelt",)), manifests

    monkeypatch.setattr(loading, "load_with_manifests", with_doubts)
    monkeypatch.setattr(sim.inputs, "load_with_manifests", with_doubts)
    commands = [
        f"check {cluster} --change {cluster} --markdown check.md",
        f"sweep {cluster} --seeds=1 --jobs=1 --csv runs.csv --report sweep.md",
        *("runs", "compare 1 2", f"mend {cluster}"),
    ]
    for command in commands:
        assert "a store was down" in karpsim(*command.split()).out, command
    karpsim("report", "1", "-o", "report.md")
    texts = {name: Path(name).read_text() for name in ("runs.csv", "check.md", "sweep.md", "report.md")}
    assert [name for name, text in texts.items() if "a store was down" not in text] == []
    assert [name for name, text in texts.items() if "a field is misspelt" not in text] == ["runs.csv"]


def test_the_comment_counts_the_findings_that_it_does_not_show(karpsim, cluster):
    found = karpsim("check", cluster, "--change", cluster, "--json").json
    found["findings"] = [{"code": "stuck-pod", "message": "", "advice": "", "status": "new", "fails": False}] * 23
    assert "`stuck-pod` and 3 more" in check_markdown(found)


def test_an_old_sqlite_is_refused(karpsim, cluster, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    assert "needs SQLite 3.32" in karpsim("run", cluster).err
