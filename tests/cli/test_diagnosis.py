"""explain, lint, check, mend, shrink and run --probe, as a user calls them."""

import io
import json
import shlex
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.builders import CAPACITY, ZONE, A, B, C, one_of, pool, spread, workload
from tests.support.faults import TAINT

BASE = [
    pool("general", one_of(ZONE, A, B)),
    workload("web", 4, 3, nodeSelector={"karpenter.sh/nodepool": "general"}, **spread()),
]


def write(name, *manifests):
    Path(name).write_text(yaml.safe_dump_all(manifests))
    return name


def pipe(monkeypatch, *manifests):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(yaml.safe_dump_all(manifests).encode())))


def test_explain_takes_a_run_a_subject_or_files(karpsim):
    karpsim("run", "stuck-drift")
    assert "2 drifted nodes" in karpsim("explain").out
    assert "4 of 4 pods ready" in karpsim("explain", "deployment/metrics").out
    assert "deployment/metrics" in karpsim("explain", "metrics").err
    early = karpsim("explain", "stuck-drift", "metrics", "--at", "1s", "--json").json
    assert early["headline"].startswith("metrics has 0")
    assert karpsim("explain", write("base.yaml", *BASE), "nodepool/general", "--json").json["run"] is None


def test_lint_stores_nothing(karpsim):
    done = karpsim("lint", "budget-gap")
    assert (done.status, list(Path().iterdir())) == (0, [])
    assert "NO LIMIT for 118h" in done.out


def test_probe_gives_each_pool_a_node(karpsim, monkeypatch):
    pipe(monkeypatch, pool(), pool("tainted", template=TAINT), pool("spot", one_of(CAPACITY, "spot")))
    found = karpsim("run", "-", "--probe", "--json").json
    assert (found["verdict"], found["findings"]) == ("converged", [])
    assert sorted(found["cost"]["byNodePool"]) == ["general", "spot", "tainted"]
    assert not any("no workloads" in assumption for assumption in found["assumptions"])


def test_check_is_a_gate(karpsim, monkeypatch):
    base, same = write("base.yaml", *BASE), write("same.yaml", BASE[0])
    assert karpsim("check", base, "--change", same).status == 0
    pipe(monkeypatch, pool("other", one_of(ZONE, C)))
    done = karpsim("check", base, "--change", same, "-", "--prune", "--markdown", "comment.md")
    assert done.status == 1 and done.out.startswith("FAIL: the change brings 1 problem\nweb cannot spread")
    assert "- `unreachable-domain` web cannot spread" in Path("comment.md").read_text()


def test_a_pass_that_tested_nothing_says_so(karpsim):
    pools = write("pools.yaml", pool())
    done = karpsim("check", pools, "--change", pools, "--markdown", "comment.md")
    assert done.status == 0 and "no workloads" in done.out and "no workloads" in Path("comment.md").read_text()


def test_names_stay_text_in_the_comment(karpsim):
    change = write("change.yaml", workload(cpu=4000) | {"metadata": {"name": "<b>@all|[x](y)"}})
    comment = karpsim("check", write("base.yaml", *BASE), f"--change={change}", "--json").json["markdown"]
    assert "&lt;b&gt;" in comment and not any(markup in comment for markup in ("<b>", "@all", "[x](y)"))


@pytest.mark.parametrize("key", ["y", "1e3"])
def test_a_merge_patch_quotes_what_kubernetes_would_not_read_as_text(karpsim, key):
    tainted = pool(template={"taints": [{"key": key, "effect": "NoSchedule"}]})
    Path("tainted.json").write_text(json.dumps({"kind": "List", "items": [tainted, workload()]}))
    assert f"key: '{key}'" in karpsim("mend", "tainted.json").out


def test_the_arguments_that_mend_prints_can_be_pasted(karpsim):
    line = next(line for line in karpsim("mend", "tainted-zone").out.splitlines() if "To try it, add:" in line)
    pasted = shlex.split(line.partition("add:")[2])
    assert karpsim("run", "tainted-zone", *pasted, "--json").json["verdict"] == "converged"


def test_shrink_writes_what_run_reads(karpsim):
    assert karpsim("shrink", "pool-limit", "-o", "small.yaml", "--json").json["finding"]["cause"] == "limits"
    assert karpsim("run", "small.yaml", "--expect", "findings=unschedulable-pod").status == 0


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("check base.yaml", "and then the change"),
        ("check base.yaml --change", "and then the change"),
        ("check base.yaml --change base.yaml --prun", "no such option"),
        ("check base.yaml --change base.yaml --ignore chrun", "churn"),
        ("check base.yaml --change base.yaml --markdown base.yaml", "is an input"),
        ("shrink base.yaml -o base.yaml", "is an input"),
        ("explain dump.json", "no such file"),
        ("explain base.yaml --at 5m", "only one instant"),
        ("mend base.yaml --duration soon", "not a duration"),
    ],
)
def test_bad_usage(karpsim, arguments, words):
    write("base.yaml", *BASE)
    done = karpsim(*arguments.split())
    assert (done.status, done.out) == (2, "")
    assert words in done.err
