"""The outcome of `check` in plain sentences, which the terminal and the pull-request comment both show."""

import re
from collections import defaultdict
from collections.abc import Iterator

from sim.analysis.phrases import called, counted, duration, listed, pools_called
from sim.cli import upgrade_wording
from sim.model.plain import Json

_MOST_NAMES = 5
_MOST_LINES = 12
_LONGEST_VALUE = 120
_SHOWN_BY = {
    "drift": "In a rehearsed roll of the nodes",
    "node-loss": "In the rehearsed loss of a node",
    "replay": "In a replay of the base's load and timeline",
}
_REHEARSALS = {"drift": "a roll of all nodes", "node-loss": "the loss of one node"}
_ARTICLE = re.compile(r"^(The|An?) ")
_WHY_DRIFTED = re.compile(r" Node \S+ is marked .*")
"""The second sentence of a blocked drift. In a rehearsal, it would tell of an AMI that the change never touched."""
_OBVIOUS_STEPS = re.compile(r"^(karpenter\.|(spec\.|template\.|jobTemplate\.|metadata\.|disruption\.)+)")


def title(found: Json) -> str:
    cost = _material_cost(found["cost"])
    if found["ok"]:
        is_unfinished = found["verdict"] == "unsettled" and found["base"]["verdict"] != "unsettled"
        short = [_shortfall(one) for one in found["shortfalls"][:1]]
        remarks = [*short, *cost, *(["the change had not played out when time ran out"] if is_unfinished else [])]
        return f"PASS: {listed(remarks)}" if remarks else "PASS"
    faults = [finding for finding in found["findings"] if finding["fails"]]
    what = f"the change brings {counted(len(faults), 'problem')}" if faults else found["failures"][0]
    return f"FAIL: {listed([what, *(cost if faults else [])])}"


def why(found: Json) -> str:
    """The one sentence that explains the result."""
    if found["ok"]:
        if found["change"]["simulatedNothing"]:
            return "No pod and no node ever existed, so this proves little: add the workloads to the base."
        rehearsed = ", now or when its nodes are rolled or lost" if _of_nodes(found["rehearsals"]) else ""
        return f"No problem that fails the gate comes with this change{rehearsed}."
    faults = [finding for finding in found["findings"] if finding["fails"]]
    is_roll = all((one["code"], one["shownBy"]) == ("blocked-drift", "change") for one in faults)
    if len(faults) > 1 and is_roll and found["drift"]["unreplaced"]:
        left, nodes = (len(found["drift"][key]) for key in ("unreplaced", "nodes"))
        culprits = listed(called(one["object"]) for one in faults)
        return f"{left:,} of the {nodes:,} nodes that it drifts never roll, because of {culprits}."
    if faults:
        return _with_rehearsal(faults[0] | {"message": _WHY_DRIFTED.sub("", faults[0]["message"])})
    if found["failures"][0].startswith("cost"):
        return f"The bill changes by {'; '.join(_cost(found['cost']))}."
    return str(found["change"]["headline"])


def message(finding: Json) -> str:
    """With the rehearsal that showed it, and under how many seeds if it took several to tell."""
    text, seeds = _with_rehearsal(finding), finding.get("seeds")
    if seeds and (seeds["worse"] < seeds["of"] or (finding["fails"] and finding["severity"] != "high")):
        text += (
            f" The change does more such harm than the base under {seeds['worse']} of {counted(seeds['of'], 'seed')}."
        )
    return text


def _with_rehearsal(finding: Json) -> str:
    lead, text = _SHOWN_BY.get(finding.get("shownBy", "")), str(finding["message"])
    return f"{lead}, {_ARTICLE.sub(_lowered, _WHY_DRIFTED.sub('', text))}" if lead else text


def _lowered(word: re.Match[str]) -> str:
    return word[0].lower()


def facts(found: Json) -> Iterator[tuple[str, list[str]]]:
    """Each label with its lines."""
    yield "Change", _at_most(_MOST_LINES, list(_edits(found))) or ["nothing that karpsim simulates"]
    if found["kept"]:
        names = listed(map(called, found["kept"]), _MOST_NAMES)
        yield "Kept", [f"{names}, which the change lacks; --prune-all deletes such objects, of the kinds that it holds"]
    if upgrade := found["upgrade"]:
        yield "Karpenter", [upgrade_wording.headline(upgrade)]
    yield "Roll", list(_roll(found["drift"]))
    for label, lasting in (("Never roll", True), ("Still to roll", False)):
        if blockers := [one for one in found["drift"]["blockers"] if one["lasting"] == lasting]:
            yield label, _at_most(_MOST_LINES, [f"{listed(one['nodes'])}: {one['why']}" for one in blockers])
    yield "Cost", list(_cost(found["cost"]))
    yield "Evictions", [_evictions(found["evictions"])]
    if found["shortfalls"]:
        yield "Load", _at_most(_MOST_NAMES, list(map(_shortfall, found["shortfalls"])))
    if found["base"]["verdict"] != found["verdict"]:
        yield "Verdict", [f"{found['base']['verdict']} before, {found['verdict']} after"]
    if upgrade and (lines := upgrade_wording.after_the_roll(upgrade)):
        yield "Next roll", lines
    yield "Tried", list(_tried(found))


def sections(found: Json) -> Iterator[tuple[str, list[Json], bool]]:
    """Each group of findings with its title, and whether a reviewer needs to see it at once."""
    groups = defaultdict(list)
    for finding in found["findings"]:
        groups[_group(finding)].append(finding)
    yield "To fix", groups["fails"], True
    yield "Also comes with the change, and does not fail it", groups["passes"], len(groups["passes"]) <= 2
    yield "Resolved", found["resolved"], True
    yield "May be luck", groups["unproven"], False
    yield "Already there", groups["existing"], False
    yield "Accepted", found["accepted"], False


def warnings(found: Json) -> list[str]:
    """The changed run cannot know that an entry of `accept` matches in a rehearsal, so its word on that is replaced."""
    run = found["change"]
    own = [warning for warning in run["warnings"] if not any(entry in warning for entry in run["unmatchedAccept"])]
    return [*own, *(f"accept {entry} matches no finding" for entry in found["unmatchedAccept"])]


def _group(finding: Json) -> str:
    """No seeds are spent on proving what cannot fail the gate, so that is shown if all the seeds so far agree."""
    if finding["status"] in ("new", "worse") or finding.get("seeds", {}).get("steady"):
        return "fails" if finding["fails"] else "passes"
    return str(finding["status"])


def _at_most(most: int, lines: list[str]) -> list[str]:
    return lines if len(lines) <= most else [*lines[:most], f"and {len(lines) - most:,} more, which --json lists"]


def _edits(found: Json) -> Iterator[str]:
    """An edit that several objects share is told once."""
    objects = defaultdict(list)
    for edit in found["edits"]:
        objects[_edit(edit)].append(edit["object"])
    if found["deleted"]:
        objects["deleted"] = found["deleted"]
    for what, keys in objects.items():
        yield what if keys == ["settings"] else f"{listed(keys, _MOST_NAMES)}: {what}"


def _edit(edit: Json) -> str:
    if not edit["field"]:
        return "added"
    name = "AMI" if edit["field"].startswith("spec.amiSelectorTerms") else _OBVIOUS_STEPS.sub("", edit["field"])
    before, after = (text and _shortened(text) for text in (edit["before"], edit["after"]))
    if before is None:
        return f"{name} changed" if after is None else f"{name} set to {after}"
    return f"{name} removed (was {before})" if after is None else f"{name} {before} to {after}"


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}…"


def _roll(drift: Json) -> Iterator[str]:
    nodes, length = drift["deleted"]["nodes"], drift["deleted"]["finishedAfterSeconds"]
    if nodes:
        end = "not all of them finish draining" if length is None else f"all are gone in {duration(length)}"
        yield f"deleting a NodePool drains {counted(nodes, 'node')} at once, whatever the budgets, and {end}"
    if drift["nodes"] or not nodes:
        yield _drift(drift)


def _drift(drift: Json) -> str:
    nodes, left = len(drift["nodes"]), len(drift["unreplaced"])
    if left == nodes:
        return f"{counted(nodes, 'node', 'drifts', 'drift')}, and none is replaced" if nodes else "no node drifts"
    last, half = drift["lastReplacedAfterSeconds"], drift["halfReplacedAfterSeconds"]
    pace = f" (half of them in {duration(half)})" if last > 3 * half else ""
    replaced = f"{nodes - left:,} replaced" if left else "all replaced"
    return f"{counted(nodes, 'node', 'drifts', 'drift')}, {replaced} in {duration(last)}{pace}"


def _material_cost(cost: Json) -> list[str]:
    for bill, when in ((cost, ""), (cost["afterNextRoll"], " at the next roll")):
        if bill and bill["material"]:
            way = "rises" if bill["extraMonthly"] > 0 else "falls"
            amount = f"{_dollars(bill['extraMonthly'])} a month"
            if bill["share"]:
                amount = f"{abs(bill['share']):.0%} ({amount})"
            return [f"cost {way} by {amount}{when}"]
    return []


def _cost(cost: Json) -> Iterator[str]:
    yield _bill(cost)
    if (later := cost["afterNextRoll"]) and later["material"] and not cost["material"]:
        yield f"after the next roll, {_bill(later)}"


def _bill(bill: Json) -> str:
    extra, noise = bill["extraMonthly"], bill["noiseMonthly"]
    if not extra and not noise:
        return f"unchanged at {_dollars(bill['monthlyBefore'])} a month"
    amount = f"{'-' if extra < 0 else '+'}{_dollars(extra)}" + (f" ± {_dollars(noise)}" if noise else "")
    share = "" if bill["share"] is None else f" ({bill['share']:+.1%})"
    return f"{amount} a month on {_dollars(bill['monthlyBefore'])}{share}{_doubt(extra, noise)}"


def _dollars(amount: float) -> str:
    return f"${abs(amount):,.0f}"


def _evictions(evictions: Json) -> str:
    extra, noise = evictions["extra"], evictions["noise"]
    if not extra and not noise:
        return "unchanged"
    amount = f"{extra:+,}" + (f" ± {noise:,.0f}" if noise else "")
    most = [f"{called(key)} ({count:+,})" for key, count in evictions["byWorkload"].items()][:3]
    return amount + (_doubt(extra, noise) or (f", most of all {listed(most)}" if most else ""))


def _shortfall(entry: Json) -> str:
    before, after = duration(entry["secondsBefore"]), duration(entry["secondsAfter"])
    return f"{called(entry['workload'])} is short of pods for {after} instead of {before}"


def _doubt(extra: float, noise: float | None) -> str:
    if noise is None:
        return ", from too few seeds to know the noise"
    return ", which is within the noise" if abs(extra) <= noise else ""


def _tried(found: Json) -> Iterator[str]:
    yield f"the change under {counted(found['seeds'], 'seed')}, and lint"
    if rehearsals := _of_nodes(found["rehearsals"]):
        what = listed(_REHEARSALS[one["name"]] for one in rehearsals)
        yield f"rehearsed in {pools_called(rehearsals[0]['nodePools'])}: {what}"
    if any(one["name"] == "replay" for one in found["rehearsals"]):
        yield "the base's load and timeline, replayed with the change in place"


def _of_nodes(rehearsals: list[Json]) -> list[Json]:
    return [one for one in rehearsals if one["name"] in _REHEARSALS]
