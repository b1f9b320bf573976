"""karpsim mend"""

import shlex
from collections.abc import Iterator

from sim.analysis.phrases import counted, dollars
from sim.cli import options, output
from sim.cli.summary_text import finding_lines
from sim.model.plain import Json


def command(
    inputs: options.Inputs,
    duration: options.Duration = None,
    seed: options.Seed = None,
    changes: options.Set = None,
    var: options.Var = None,
    json: options.Json = False,
) -> None:
    """Propose fixes for the findings, simulate each, and print those that work."""
    from sim.experiments.mend import mend

    settings = options.settings(changes, duration=duration, seed=seed)
    found = mend(*inputs, set=settings, var=options.variables(var))
    output.warn(found["warnings"])
    if json:
        output.say_json(found)
    else:
        output.say(_lines(found))


def _lines(found: Json) -> Iterator[output.Line]:
    mends, tried = found["mends"], counted(found["simulated"], "change")
    outcome = f"Of {tried} simulated, {len(mends) or 'none'} worked." if found["findings"] else "Nothing to mend."
    yield output.Styled(f"{found['verdict'].upper()} at {dollars(found['costHourly'])} an hour. {outcome}")
    yield from output.incomplete(found["incomplete"])
    yield from output.section("Findings", finding_lines(found["findings"]))
    for number, mend in enumerate(mends, start=1):
        yield from output.section(f"Mend {number}: {mend['description']}", _mend(mend, found["costHourly"]))


def _mend(mend: Json, cost_before: float) -> Iterator[str]:
    from sim.inputs.files.yaml_text import dump_yaml

    extra = mend["costHourly"] - cost_before
    change = f"{dollars(abs(extra))} {'more' if extra > 0 else 'less'}" if round(extra, 4) else "the same"
    cost = f"{dollars(mend['costHourly'])} an hour ({change})"
    yield f"  Result: {mend['verdict']} at {cost}, with {counted(mend['evicted'], 'eviction')}"
    if mend["tradeoff"]:
        yield from output.paragraph(mend["tradeoff"], "  Trade-off: ")
    left = [finding for finding in mend["leaves"] if finding not in mend["brings"]]
    for label, findings in (("Cures", mend["cures"]), ("Brings", mend["brings"]), ("Leaves", left)):
        if findings:
            yield from output.paragraph(", ".join(f"{f['code']} ({f['subject']})" for f in findings), f"  {label}: ")
    for key, patch in mend["mergePatches"].items():
        yield f"  Merge patch for {key}:"
        yield from _indented(dump_yaml(patch, compact=True, width=100))
    if mend["set"]:
        yield f"  To try it, add: {shlex.join(word for change in mend['set'] for word in ('--set', change))}"
    if mend["patch"]:
        yield "  To try it, give this as the last input:"
        yield from _indented(mend["patch"])


def _indented(text: str) -> Iterator[str]:
    return (f"    {line}" for line in text.splitlines())
