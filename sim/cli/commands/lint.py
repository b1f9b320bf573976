"""karpsim lint"""

from collections import defaultdict
from collections.abc import Iterator

from sim.analysis.phrases import counted, dollars
from sim.cli import options, output
from sim.cli.summary_text import finding_lines
from sim.model.plain import Json

_MOST_FAMILIES = 8


def command(
    inputs: options.Inputs, changes: options.Set = None, var: options.Var = None, json: options.Json = False
) -> None:
    """Without simulating: what each pool can launch, its budgets, and latent faults."""
    from sim.analysis.lint import lint

    found = lint(options.load(inputs, changes, var))
    if json:
        output.say_json(found)
        return
    pools, findings = found["nodePools"], found["findings"]
    lines: list[output.Line] = [
        output.Styled(f"{counted(len(pools), 'NodePool')}, {counted(len(findings), 'finding')}")
    ]
    lines += output.section("Findings", (line for finding in findings for line in finding_lines([finding])))
    for pool in pools:
        rows = (line for label, text in _facts(pool) for line in output.paragraph(text, f"  {label:<12}"))
        lines += output.section(f"NodePool {pool['name']}", rows)
    for title, key in (("Notes", "notes"), ("Not modelled", "unmodelled"), ("Assumptions", "assumptions")):
        lines += output.section(title, output.bullets(found[key]))
    output.say(lines)


def _facts(pool: Json) -> Iterator[tuple[str, str]]:
    yield "Launches", _launches(pool) if pool["instanceTypes"] else "nothing"
    if cheapest := pool["cheapest"]:
        yield "Where", f"{', '.join(pool['zones'])}; {', '.join(pool['capacityTypes'])}"
        yield "Cheapest", f"{cheapest['name']}, {dollars(cheapest['price'])} an hour"
    if pool["taints"]:
        yield "Taints", ", ".join(pool["taints"])
    yield "Limits", ", ".join(f"{name}={limit}" for name, limit in pool["limits"].items()) or "none"
    yield "Disruption", f"{pool['consolidationPolicy']}, after {pool['consolidateAfter']}; expiry {pool['expireAfter']}"
    weeks: defaultdict[str, list[str]] = defaultdict(list)
    for reason, week in pool["budgets"].items():
        weeks["; ".join(map(_limit, week))].append(reason)
    for week, reasons in weeks.items():
        yield "Budget", f"{', '.join(reasons)}: {week}"


def _launches(pool: Json) -> str:
    families = pool["families"]
    named = ", ".join(families) if len(families) <= _MOST_FAMILIES else f"{len(families)} families"
    cpu = " to ".join(dict.fromkeys(map(str, pool["cpu"])))
    memory = " to ".join(dict.fromkeys(f"{mib / 1024:,.1f}" for mib in pool["memoryMiB"]))
    return f"{counted(pool['instanceTypes'], 'instance type')} ({named}), {cpu} CPUs, {memory} GiB"


def _limit(limit: Json) -> str:
    nodes = f"at most {limit['nodes']}" if limit["nodes"] else "NO LIMIT"
    return f"{nodes} all week" if limit["hours"] == 168 else f"{nodes} for {limit['hours']:.4g}h ({limit['when']} UTC)"
