"""The commands that the manual gives for fetching inputs ask for all that the readers need."""

import re
from pathlib import Path

import yaml

from sim.inputs.traces.formats import audit

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


SCRIPT = "".join(blocks("real-cluster.md", "sh")).replace("\\\n", "")


def test_the_audit_filter_passes_every_verb_and_resource_that_is_read():
    """ReplicaSets are left out, as most are a Deployment's, and the pods of the others show their replicas."""
    assert set(re.findall(r'\$\.verb = "(\w+)"', SCRIPT)) == set(audit._WRITES)
    assert set(re.findall(r'resource = "(\w+)"', SCRIPT)) == set(audit._KINDS) - {"replicasets"}


def test_no_aws_command_depends_on_the_users_profile():
    commands = re.findall(r"\baws \w+ (?:'[^']*'|[^\n'])*", SCRIPT)
    assert commands and [one for one in commands if "--region" not in one or "--output" not in one] == []


def test_curl_keeps_the_message_of_a_server_that_refuses():
    commands = re.findall(r"\bcurl .*", SCRIPT)
    assert commands and [one for one in commands if re.search(r" (-[a-zA-Z]*f[a-zA-Z]*|--fail) ", one)] == []


def test_each_prometheus_query_selects_one_cluster():
    queries = re.findall(r'query="\$metric[^"]*"|live="[^"]*"', SCRIPT)
    assert queries and all("$only" in query for query in queries)


def test_the_prices_of_bare_metal_are_fetched_and_imported():
    [saved] = re.findall(r"prices Dedicated .*bare metal.* > (\S+)", SCRIPT)
    assert re.search(rf"karpsim import .* {saved} ", SCRIPT)


def test_a_job_that_comments_has_the_token_and_the_permission():
    [workflow] = map(yaml.safe_load, blocks("ci-gate.md", "yaml"))
    action = yaml.safe_load((DOCS.parent / ".github/actions/check/action.yml").read_text())
    [step] = [step for step in action["runs"]["steps"] if "comment.sh" in step.get("run", "")]
    assert workflow["permissions"]["pull-requests"] == "write" and "GH_TOKEN" in step["env"]
