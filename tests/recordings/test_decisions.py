"""One decision at a time, against kube-scheduler and Karpenter."""

import gzip
import json
from pathlib import Path

import pytest
from msgspec.structs import replace

import sim
from tests.recordings.facts import disrupt_facts, provision_facts

HERE = Path(__file__).parent
QUESTIONS = {"provisioning": ("provision", provision_facts), "disruption": ("disrupt", disrupt_facts)}
SUITES = ["provisioning/own", "provisioning/reachable", "disruption/own", "disruption/reachable"]


def read(name):
    with gzip.open(HERE / f"{name}.jsonl.gz", "rt") as lines:
        yield from map(json.loads, lines)


def answer(loaded, question):
    return sim.plan(loaded, expand=False, only=question).to_dict()[question]


def bind_facts(found, case):
    facts = {"feasible": sorted(found["feasible"]), "best": sorted(found["best"])}
    if case["scores"]:
        facts["totals"] = {node: score["total"] for node, score in found["scores"].items()}
    if "victims" in case:
        facts |= {"nominated": found["nominated"], "victims": sorted(found["victims"] or [])}
    return facts


@pytest.mark.parametrize("suite", ["kube-scheduler", "kube-preemption"])
def test_pods_are_placed_as_kube_scheduler_placed_them(suite):
    recorded, found = {}, {}
    for case in read(suite):
        recorded[case["id"]] = bind_facts(case, case)
        found[case["id"]] = bind_facts(answer(sim.load(*case["objects"]), "bind")[case["pod"]], case)
    assert recorded
    assert found == recorded


@pytest.mark.parametrize("suite", SUITES)
def test_karpenter_decides_as_recorded_and_alike_without_shortcuts_or_by_scanning(suite):
    folder = suite.partition("/")[0]
    question, facts_of = QUESTIONS[folder]
    by_name = {catalog["metadata"]["name"]: catalog for catalog in read(f"{folder}/catalogs")}
    differences = {}
    for case in read(suite):
        objects = [by_name[name] for name in case.get("catalogs", [])] + case["objects"]
        catalogs = [one for one in objects if one["kind"] == "InstanceCatalog"]
        loaded = sim.load(*objects, set=case.get("set", {}))
        plan = answer(loaded, question)
        recorded, found = facts_of(case["answer"], catalogs), facts_of(plan, catalogs)
        differences[case["id"]] = [fact for fact in case["stable"] if found[fact] != recorded[fact]]
        differences[case["id"]] += [name for name, way in plain_ways(loaded).items() if answer(way, question) != plan]
    assert differences
    assert {name: facts for name, facts in differences.items() if facts} == {}


def plain_ways(loaded):
    return {
        "without shortcuts": replace(loaded, shortcuts=False),
        "by scanning": replace(loaded, karpenter=replace(loaded.karpenter, domain_lookup="scan")),
    }
