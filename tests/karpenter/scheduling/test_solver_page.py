"""docs/solver.md shows the calls that the scheduler really makes."""

import re
from pathlib import Path

import pytest
import yaml

import sim
from sim.karpenter.scheduling.existing_node import ExistingNode
from sim.karpenter.scheduling.node_claim import ClaimUpdate, InflightNodeClaim
from sim.karpenter.scheduling.refusals import Refusal

ROOT = Path(__file__).parents[3]
PAGE = (ROOT / "docs/solver.md").read_text(encoding="utf-8")
CALLS = [tuple(row.split(" | ")) for row in re.findall(r"^\| \d \| (.*) \|$", PAGE, re.MULTILINE)]


def name_of(pod):
    return pod.key.removeprefix("default/")


def describe_target(target):
    if target.node:
        return f"node {target.node.name}"
    return f"the NodeClaim of {name_of(target.pods[0])}" if target.pods else "a new NodeClaim"


def describe_answer(target, answer):
    if isinstance(answer, ClaimUpdate):
        return "yes: " + ", ".join(one.name for one in target.template.instance_types.of(answer.types))
    return str(answer) if isinstance(answer, Refusal) else "yes"


@pytest.mark.parametrize(("shortcuts", "skipped"), [(False, ()), (True, (1, 3, 6))])
def test_the_table_lists_every_call_of_can_add(shortcuts, skipped, monkeypatch):
    calls = []
    for kind in (ExistingNode, InflightNodeClaim):

        def traced(target, pod, constraints, can_add=kind.can_add):
            answer = can_add(target, pod, constraints)
            calls.append((name_of(pod), describe_target(target), describe_answer(target, answer)))
            return answer

        monkeypatch.setattr(kind, "can_add", traced)
    objects = yaml.safe_load_all(re.search(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[1])
    sim.plan(sim.load(*objects, set={"engine.shortcuts": shortcuts}), only="provision")
    assert len(CALLS) == 8
    assert calls == [call for number, call in enumerate(CALLS, start=1) if number not in skipped]


def test_the_files_that_it_names_exist():
    ours = re.findall(r"`([\w/]+(?:\.py|/))`", PAGE.partition("|---|---|\n| `provisioning.py`")[2])
    assert len(ours) > 20
    assert [name for name in ours if not (ROOT / "sim/karpenter" / name).exists()] == []
