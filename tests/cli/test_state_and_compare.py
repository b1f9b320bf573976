"""`state` and `compare`, as a user calls them."""

from pathlib import Path

import pytest

REACHABLE = "--set=karpenter.topologyDomains=reachable"


def test_state_shows_nodes_and_what_is_pending(karpsim):
    summary = karpsim("run", "pinned-spread", "--json").json
    lines = karpsim("state").out.splitlines()
    assert lines[0].endswith("2 pods on them, 2 pending")
    assert sum(" ready " in line and "$" in line for line in lines) == 2
    assert lines[-1].split()[:3] == ["deployment/default/metrics", "2", "unsatisfiable"]
    assert karpsim("state", "--json").json["costHourly"] == summary["cost"]["hourly"]


def test_state_follows_a_node_from_its_claim(karpsim):
    karpsim("run", "stuck-drift")
    states = [karpsim("state", "--at", at, "--json").json["nodes"] for at in ("0s", "2s", "10s", "5m", "10m")]
    statuses = [nodes[0]["status"] if nodes else None for nodes in states]
    assert statuses == [None, ["launching"], ["starting"], ["ready"], ["ready", "drifted"]]
    assert karpsim("state", "--at", "2s").status == 0


@pytest.mark.parametrize("form", ["yaml", "json"])
def test_run_reads_the_objects_back(karpsim, form):
    karpsim("run", "stuck-drift")
    before = karpsim("state", "--at", "10m", "--json").json
    Path("now").write_text(karpsim("state", "--at", "10m", "-o", form).out)
    assert karpsim("run", "now", "--duration", "0s").err == ""
    assert karpsim("state", "--json").json["nodes"] == before["nodes"]
    assert karpsim("run", "now", REACHABLE, "--expect", "converged", "--expect", "disruptions.drifted=2").status == 0


def test_compare_names_the_setting_and_the_first_event(karpsim):
    karpsim("run", "stuck-drift")
    karpsim("run", "stuck-drift", REACHABLE, "--name", "fixed")
    done = karpsim("compare", "1", "fixed")
    assert (done.status, done.out.splitlines()[1].split()) == (0, ["Verdict", "stuck", "converged"])
    assert all(text in done.out for text in ("karpenter.topologyDomains", "They diverge at event", "DriftBlocked"))
    document = karpsim("compare", "1", "2", "--json").json
    assert (document["figures"]["nodes.drifted"], document["same"]) == ([2, 0], False)
    assert karpsim("compare", "1", "1").out.endswith("The runs have the same events.\n")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("state --at 9h", "outside the run"),
        ("state --at soon", "not a duration"),
        ("state -o xml", "xml"),
        ("state -o yaml --json", "not both"),
        ("compare 1 other", "has no run other"),
    ],
)
def test_bad_usage_exits_2(karpsim, arguments, cause):
    karpsim("run", "pinned-spread")
    done = karpsim(*arguments.split())
    assert (done.status, done.out) == (2, "")
    assert cause in done.err
