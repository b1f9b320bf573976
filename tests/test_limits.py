"""An input or a run that passes a limit is refused with its name, and what was simulated is kept."""

import gzip

import pytest

import sim

TEMPLATE = {
    "metadata": {"labels": {"app": "web"}},
    "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "1"}}}]},
}


def deployment(name, replicas):
    spec = {"replicas": replicas, "selector": {"matchLabels": {"app": "web"}}, "template": TEMPLATE}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec}


def scenario(**spec):
    return {"apiVersion": "karpsim/v1", "kind": "Scenario", "spec": spec}


def scaling(at, name, replicas):
    return {"at": at, "scale": {"target": f"deployment/{name}", "replicas": replicas}}


PILING_UP = [
    {
        "apiVersion": "batch/v1",
        "kind": "CronJob",
        "metadata": {"name": "slow"},
        "spec": {"schedule": "* * * * *", "jobTemplate": {"spec": {"parallelism": 4, "template": TEMPLATE}}},
    },
    scenario(duration="3650d", runTime={"job": "365d"}),
]


@pytest.mark.parametrize("variable", ["KARPSIM_MAX_PODS", "KARPSIM_MAX_EVENTS"])
def test_endless_growth_leaves_an_unfinished_run(variable, monkeypatch, tmp_path):
    monkeypatch.setenv(variable, "30")
    with pytest.raises(sim.InputError, match=f"over the limit of 30 .*; set {variable} to raise it"):
        sim.run(sim.load(*PILING_UP), db=tmp_path / "runs.db")
    kept = sim.open(tmp_path / "runs.db").run()
    assert (kept.status, kept.verdict) == ("unfinished", None)
    assert list(kept.records(kind="PodCreated"))


@pytest.mark.parametrize("use", [sim.run, sim.plan])
def test_replicas_are_refused_before_their_pods_are_made(use):
    with pytest.raises(sim.InputError, match="at 0s, deployment/default/b takes the cluster over the limit of 500,000"):
        use(sim.load(deployment("a", 400_000), deployment("b", 400_000)))


def test_only_what_is_wanted_at_one_time_counts(monkeypatch):
    monkeypatch.setenv("KARPSIM_MAX_PODS", "10")
    timeline = [{"at": "5m", "delete": {"target": "deployment/a"}}, scaling("10m", "b", 10)]
    cluster = deployment("a", 10), deployment("b", 0)
    assert sim.run(sim.load(*cluster, scenario(timeline=timeline))).verdict == "converged"
    with pytest.raises(sim.InputError, match="at 15m, deployment/default/b"):
        sim.run(sim.load(*cluster, scenario(timeline=[*timeline, scaling("15m", "b", 11)])))


@pytest.mark.parametrize("start", [b"a: ", b'{"a": '], ids=["yaml", "json"])
def test_nesting_beyond_what_a_parser_takes(start, tmp_path):
    (tmp_path / "deep").write_bytes(start + b"[" * 100_000 + b"]" * 100_000 + b"}")
    with pytest.raises(sim.InputError, match=r"deep.* over the limit of .* levels of nesting"):
        sim.load(tmp_path / "deep")


@pytest.mark.parametrize("start", [b"start,cpu\n0,1\n", b"kind: Pod\n", b'{"type": "ADDED", "object": {}}\n'])
def test_a_zip_bomb_whose_first_member_is_tiny(start, tmp_path):
    (tmp_path / "bomb.gz").write_bytes(gzip.compress(start) + gzip.compress(b"\n" * 2**20) * 4000)
    with pytest.raises(sim.InputError, match="KARPSIM_MAX_ZIP_RATIO"):
        sim.load(tmp_path / "bomb.gz")


@pytest.mark.parametrize("start", [b"a: [", b'{"a": [', b'{"type": "ADDED", "object": {}, "a": ['])
def test_more_values_than_memory_holds(start, tmp_path):
    (tmp_path / "dense").write_bytes(start + b"{}," * 3_000_001 + b"{}]}\n")
    with pytest.raises(sim.InputError, match="KARPSIM_MAX_VALUES"):
        sim.load(tmp_path / "dense")
