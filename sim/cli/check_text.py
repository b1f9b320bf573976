"""The outcome of `check`, for a terminal."""

from collections.abc import Iterator

from sim.analysis.phrases import duration
from sim.cli import check_wording as wording
from sim.cli import output, upgrade_wording
from sim.cli.summary_text import finding_lines
from sim.model.plain import Json

_LABEL_WIDTH = 15


def check_lines(found: Json) -> Iterator[output.Line]:
    yield output.Styled(wording.title(found), "green" if found["ok"] else "red")
    yield from output.paragraph(wording.why(found), "")
    yield from output.incomplete(found["change"]["incomplete"])
    yield ""
    for label, lines in (*wording.facts(found), ("Runs", [_stored(found)])):
        yield from output.labelled((("" if index else label, line) for index, line in enumerate(lines)), _LABEL_WIDTH)
    for title, findings, _ in wording.sections(found):
        yield from output.section(title, finding_lines([one | {"message": wording.message(one)} for one in findings]))
    for title, entries, _ in upgrade_wording.sections(found["upgrade"]) if found["upgrade"] else ():
        yield from output.section(title, output.bullets([" ".join(entry).strip() for entry in entries]))
    yield from output.section("Not modelled", output.bullets(found["change"]["unmodelled"]))
    yield from output.section("Assumptions", output.bullets(found["change"]["assumptions"]))


def _stored(found: Json) -> str:
    base, change = found["base"]["run"], found["change"]["run"]
    others = "".join(
        f"; {one['run']} shows the failure" for one in found["findings"] if one.get("run", change) != change
    )
    return f"{base} and {change}, with the change at {duration(found['changeAtSeconds'])}{others}"
