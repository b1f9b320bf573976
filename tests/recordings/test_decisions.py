"""One decision at a time, against kube-scheduler and Karpenter."""

import functools
import gzip
import json
import re
from pathlib import Path

import pytest
from msgspec.structs import replace

import sim
from tests.recordings.facts import disrupt_facts, provision_facts

HERE = Path(__file__).parent
ID = re.compile(r'"id": ?"([^"]+)"')
QUESTIONS = {"provisioning": ("provision", provision_facts), "disruption": ("disrupt", disrupt_facts)}
SUITES = ["provisioning/own", "provisioning/reachable", "disruption/own", "disruption/reachable"]


def lines_of(name):
    with gzip.open(HERE / f"{name}.jsonl.gz", "rt") as lines:
        return list(lines)


def cases_of(*suites):
    """A test for each line, named by the case's id. The line is parsed only by its own test."""
    lines = [(suite, line) for suite in suites for line in lines_of(suite)]
    return [pytest.param(suite, line, id=f"{suite}/{ID.search(line)[1]}") for suite, line in lines]


@functools.cache
def catalogs_of(folder):
    return {catalog["metadata"]["name"]: catalog for catalog in map(json.loads, lines_of(f"{folder}/catalogs"))}


def answer(loaded, question):
    return sim.plan(loaded, expand=False, only=question).to_dict()[question]


def bind_facts(found, case):
    facts = {"feasible": sorted(found["feasible"]), "best": sorted(found["best"])}
    if case["scores"]:
        facts["totals"] = {node: score["total"] for node, score in found["scores"].items()}
    if "victims" in case:
        facts |= {"nominated": found["nominated"], "victims": sorted(found["victims"] or [])}
    return facts


@pytest.mark.parametrize(("suite", "line"), cases_of("kube-scheduler", "kube-preemption"))
def test_a_pod_is_placed_as_kube_scheduler_placed_it(suite, line):
    case = json.loads(line)
    assert bind_facts(answer(sim.load(*case["objects"]), "bind")[case["pod"]], case) == bind_facts(case, case)


@pytest.mark.parametrize(("suite", "line"), cases_of(*SUITES))
def test_karpenter_decides_as_recorded_and_alike_without_shortcuts_or_by_scanning(suite, line):
    case, folder = json.loads(line), suite.partition("/")[0]
    question, facts_of = QUESTIONS[folder]
    objects = [catalogs_of(folder)[name] for name in case.get("catalogs", [])] + case["objects"]
    catalogs = [one for one in objects if one["kind"] == "InstanceCatalog"]
    loaded = sim.load(*objects, set=case.get("set", {}))
    plan = answer(loaded, question)
    recorded, found = facts_of(case["answer"], catalogs), facts_of(plan, catalogs)
    assert {fact: found[fact] for fact in case["stable"]} == {fact: recorded[fact] for fact in case["stable"]}
    assert [name for name, way in plain_ways(loaded).items() if answer(way, question) != plan] == []


def plain_ways(loaded):
    return {
        "without shortcuts": replace(loaded, shortcuts=False),
        "by scanning": replace(loaded, karpenter=replace(loaded.karpenter, domain_lookup="scan")),
    }
