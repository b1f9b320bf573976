"""The comment that `check` writes, and the GitHub Action that posts it."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from sim.cli.check_markdown import check_markdown
from tests.support.builders import CAPACITY, one_of, pdb, pool, workload

ACTION = Path(__file__).parents[2] / ".github" / "actions" / "check"
BASE = [pool("general", one_of(CAPACITY, "spot")), workload("web", 3, 3), pdb(maxUnavailable=1)]
GH = """
import json, pathlib, subprocess, sys
words, store = sys.argv[1:], pathlib.Path("comments.json")
comments = json.loads(store.read_text())
if "--jq" in words:
    subprocess.run(["jq", words[words.index("--jq") + 1]], input=json.dumps(comments), text=True, check=True)
elif "POST" in words:
    comments.append({"id": len(comments) + 1, "body": sys.stdin.read()})
else:
    number = int(words[words.index("PATCH") + 1].removeprefix("repos/team/infra/issues/comments/"))
    comments[number - 1]["body"] = sys.stdin.read()
store.write_text(json.dumps(comments))
"""


def write(name, *documents):
    Path(name).write_text(yaml.safe_dump_all(documents))
    return name


def script(name, **variables):
    path = os.pathsep.join([str(Path.cwd()), str(Path(sys.executable).parent), os.environ["PATH"]])
    subprocess.run(["bash", ACTION / name, "comment.md"], env=os.environ | variables | {"PATH": path}, check=True)


def test_a_rise_in_cost_is_in_the_title_and_the_edit_is_named(karpsim):
    done = karpsim("check", write("base.yaml", *BASE), "--change", write("change.yaml", pool()), "--markdown", "-")
    assert done.status == 0 and "karpsim: PASS: cost rises by 1" in done.out.splitlines()[0]
    assert r"capacity-type\].values \[spot\] to \[on-demand\]" in done.out


def test_a_failure_says_which_rehearsal_showed_it_and_stores_that_run(karpsim):
    done = karpsim("check", write("base.yaml", *BASE), "--change-set", "pdb/web:spec.maxUnavailable=0", "--json")
    title, _, why, *_ = done.json["markdown"].splitlines()
    assert done.status == 1 and "FAIL" in title and why.startswith("In a rehearsed roll of the nodes, ")
    assert "AMI" not in done.json["markdown"]
    assert karpsim("show", done.json["findings"][0]["run"], "--json").json["verdict"] == "stuck"


def test_the_comment_stays_under_the_size_that_github_allows(karpsim):
    found = karpsim("check", write("base.yaml", *BASE), "--change", "base.yaml", "--json").json
    text = "<語>" * 2000
    finding = {"code": "churn", "message": text, "advice": text, "severity": "high", "shownBy": "change"}
    found["findings"] = [finding | {"status": s, "fails": s == "new"} for s in ("new", "worse", "existing")] * 500
    found["edits"] = [{"object": text, "field": f"{n}{text}", "before": text, "after": text} for n in range(50)]
    found["change"]["warnings"] = [text] * 500
    comment = check_markdown(found)
    assert len(comment.encode()) < 65_536 and comment.count("<details>") == comment.count("</details>") == 3


@pytest.mark.usefixtures("karpsim")
def test_the_action_reports_an_error_in_place_of_an_old_result():
    Path("comment.md").write_text("PASS")
    files = {"GITHUB_STEP_SUMMARY": "summary.md", "GITHUB_OUTPUT": "output"}
    script("check.sh", BASE=write("the base.yaml", *BASE) + "\n", CHANGE="missing.yaml", OPTIONS="", **files)
    assert Path("output").read_text() == "status=2\n" and "no result" in Path("comment.md").read_text()
    script("check.sh", BASE="the base.yaml", CHANGE="the base.yaml", OPTIONS="--prune-all\n--seeds=1\n", **files)
    assert Path("output").read_text().endswith("status=0\n") and "PASS" in Path("summary.md").read_text()


@pytest.mark.skipif(not shutil.which("jq"), reason="needs jq")
@pytest.mark.usefixtures("karpsim")
def test_the_action_keeps_one_comment_for_each_key():
    Path("gh").write_text(f"#!{sys.executable}{GH}")
    Path("gh").chmod(0o755)
    quoted = "> <!-- karpsim: prod -->\n> FAIL"
    Path("comments.json").write_text(json.dumps([{"id": 1, "body": quoted}]))
    for key, text in (("prod", "FAIL"), ("staging", "PASS"), ("prod", "PASS at $5")):
        Path("comment.md").write_text(text)
        script("comment.sh", COMMENT_KEY=key, GITHUB_REPOSITORY="team/infra", PULL_REQUEST="7")
    bodies = [comment["body"] for comment in json.loads(Path("comments.json").read_text())]
    assert bodies == [quoted, "<!-- karpsim: prod -->\nPASS at $5\n", "<!-- karpsim: staging -->\nPASS\n"]
