"""karpsim lint"""

from collections import defaultdict
from collections.abc import Iterator

from sim.analysis.phrases import counted, dollars
from sim.cli import options, output
from sim.cli.summary_text import finding_lines
from sim.model.plain import Json

_MOST_FAMILIES = 8
_HOURS_A_WEEK = 168


def command(
    inputs: options.Inputs, changes: options.Set = None, var: options.Var = None, json: options.Json = False
) -> None:
    """Check manifests for problems, and list what each NodePool can launch.

    Nothing is simulated, and the exit status is 0 whatever is found.
    """
    from sim.analysis.lint import lint

    found = lint(options.load(inputs, changes, var))
    if json:
        output.say_json(found)
    else:
        output.say(_lines(found))


def _lines(found: Json) -> Iterator[output.Line]:
    pools, findings = found["nodePools"], found["findings"]
    yield output.Styled(f"{counted(len(pools), 'NodePool')}, {counted(len(findings), 'finding')}")
    yield from output.section("Findings", finding_lines(findings, most=len(findings)))
    for pool in pools:
        yield from output.section(f"NodePool {pool['name']}", output.labelled(_facts(pool), 12, "  "))
    for title, key in (("Notes", "notes"), ("Not modelled", "unmodelled"), ("Assumptions", "assumptions")):
        yield from output.section(title, output.bullets(found[key]))


def _facts(pool: Json) -> Iterator[tuple[str, str]]:
    yield "Launches", _launches(pool) if pool["instanceTypes"] else "nothing"
    if cheapest := pool["cheapest"]:
        yield "Where", f"{', '.join(pool['zones'])}; {', '.join(pool['capacityTypes'])}"
        yield "Cheapest", f"{cheapest['name']}, {dollars(cheapest['price'])} an hour"
    if pool["replicas"] is not None:
        yield "Static", f"keeps {counted(pool['replicas'], 'node')}, launches none for pods, and is never consolidated"
    if pool["taints"]:
        yield "Taints", ", ".join(pool["taints"])
    yield "Limits", ", ".join(f"{name}={limit}" for name, limit in pool["limits"].items()) or "none"
    yield (
        "Disruption",
        f"{pool['consolidationPolicy']}, consolidateAfter {pool['consolidateAfter']}, expireAfter "
        f"{pool['expireAfter']}",
    )
    reasons_by_week: defaultdict[str, list[str]] = defaultdict(list)
    for reason, week in pool["budgets"].items():
        reasons_by_week["; ".join(map(_limit, week))].append(reason)
    for week, reasons in reasons_by_week.items():
        yield "Budget", f"{', '.join(reasons)}: {week}"


def _launches(pool: Json) -> str:
    families = pool["families"]
    named = ", ".join(families) if len(families) <= _MOST_FAMILIES else f"{len(families)} families"
    cpu = _span(*map(str, pool["cpu"]))
    memory = _span(*(f"{mib / 1024:,.1f}" for mib in pool["memoryMiB"]))
    return f"{counted(pool['instanceTypes'], 'instance type')} ({named}), {cpu} CPUs, {memory} GiB"


def _span(least: str, most: str) -> str:
    return least if least == most else f"{least} to {most}"


def _limit(limit: Json) -> str:
    nodes = f"at most {limit['nodes']}" if limit["nodes"] else "NO LIMIT"
    if limit["hours"] == _HOURS_A_WEEK:
        return f"{nodes} all week"
    return f"{nodes} for {limit['hours']:.4g}h ({limit['when']} UTC)"
