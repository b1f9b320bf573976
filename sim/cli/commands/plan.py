"""karpsim plan"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import Annotated

import typer

import sim
from sim.analysis.phrases import counted, listed
from sim.cli import options, output
from sim.model.plain import Json


class Part(StrEnum):
    """The decisions that `--only` can select."""

    bind = "bind"
    provision = "provision"
    disrupt = "disrupt"


def command(
    inputs: options.Inputs,
    only: Annotated[Part | None, typer.Option(help="Show only binding, provisioning or disruption.")] = None,
    expand: Annotated[
        bool, typer.Option("--expand/--no-expand", help="Create the workloads' pods and update node conditions first.")
    ] = True,
    changes: options.Set = None,
    var: options.Var = None,
    json: options.Json = False,
) -> None:
    """Show what kube-scheduler and Karpenter would do next. No time passes and nothing is stored."""
    scenario = options.load(inputs, changes, var)
    plan = sim.plan(scenario, expand=expand, only=only.value if only else None).to_dict()
    if json:
        output.warn(f"not modelled: {what}" for what in scenario.unmodelled)
        output.say_json(plan)
        return
    lines = [line for part, answer in plan.items() for line in _section(part, answer)]
    lines += output.section("Not modelled", output.bullets(scenario.unmodelled))
    lines += output.section("Assumptions", output.bullets(scenario.assumptions))
    output.say(lines[1:])  # a section starts with a blank line, which the first does not need


def _section(part: str, answer: Json) -> list[output.Line]:
    title, describe, nothing = {
        "bind": ("kube-scheduler, for each unbound pod on its own", _bindings, "no pod is unbound"),
        "provision": ("Karpenter's provisioning", _provisioning, "no pod needs a node"),
        "disrupt": ("Karpenter's disruption", _disruption, "nothing to disrupt"),
    }[part]
    return output.section(title, output.bullets(list(describe(answer)) or [nothing]))


def _bindings(answer: Json) -> Iterator[str]:
    return _grouped("pod", ((pod, _binding(view)) for pod, view in answer.items()))


def _binding(view: Json) -> str:
    if view["best"]:
        return f"best on {listed(view['best'])}, of {counted(len(view['feasible']), 'feasible node')}"
    return f"would preempt {listed(view['victims'])} on {view['nominated']}" if view["nominated"] else "no node fits"


def _provisioning(answer: Json) -> Iterator[str]:
    yield from (f"launch {_claim(claim)}" for claim in answer["nodeClaims"])
    yield from (f"delete {node}, as its static NodePool has too many" for node in answer.get("scaledDown", ()))
    yield from _grouped("pod", ((pod, f"there is room on {node}") for pod, node in answer["existing"].items()))
    yield from _grouped("pod", ((pod, f"unschedulable: {why}") for pod, why in answer["unschedulable"].items()))


def _disruption(answer: Json) -> Iterator[str]:
    for found in answer["commands"]:
        replacements = "".join(f", after launching {_claim(claim)}" for claim in found["replacements"])
        yield f"{found['reason']}: delete {', '.join(found['nodes'])}{replacements}"
    yield from _grouped("node", ((node, f"kept: {why}") for node, why in answer["blocked"].items()))


def _claim(claim: Json) -> str:
    from sim.model.labels import CAPACITY_TYPE, ZONE

    limits = [r for r in claim["requirements"] if r["key"] in (ZONE, CAPACITY_TYPE) and r["operator"] == "In"]
    where = "".join(f", {' or '.join(limit['values'])}" for limit in limits)
    pods = f"{counted(len(claim['pods']), 'pod')} ({listed(claim['pods'])})" if claim["pods"] else "its replicas"
    return f"a node in NodePool {claim['nodePool']}{where}, for {pods}, as one of {listed(claim['instanceTypes'])}"


def _grouped(noun: str, outcomes: Iterable[tuple[str, str]]) -> Iterator[str]:
    """One line for all the pods or nodes that have the same outcome."""
    names: defaultdict[str, list[str]] = defaultdict(list)
    for name, outcome in outcomes:
        names[outcome].append(name)
    return (f"{counted(len(alike), noun)} ({listed(alike)}): {outcome}" for outcome, alike in names.items())
