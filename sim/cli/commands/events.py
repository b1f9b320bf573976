"""karpsim events"""

import json as json_format
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated

import typer

import sim
from sim.cli import options, output
from sim.model.errors import InputError
from sim.model.units import DOLLAR, MINUTE, SECOND, format_duration

if TYPE_CHECKING:
    from sim.analysis.history import StoredRun
    from sim.state.log import Record

_LONGEST_VALUE = 80


def command(
    run: options.Run = None,
    kind: Annotated[
        list[str] | None,
        typer.Option("--kind", metavar="KIND", help="Only events of this kind, such as PodEvicted. Repeatable."),
    ] = None,
    subject: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KIND/NAME", help="Only events about this object. A workload includes its pods. Repeatable."
        ),
    ] = None,
    since: Annotated[
        str | None, typer.Option("--from", metavar="T", help="Start at this simulated time, such as 10m.")
    ] = None,
    until: Annotated[
        str | None, typer.Option("--to", metavar="T", help="End at this simulated time, inclusive.")
    ] = None,
    db: options.Db = options.DEFAULT_DB,
    json: options.Json = False,
) -> None:
    """List the events of a stored run."""
    from_ms, to_ms = options.time_ms(since, "--from"), options.time_ms(until, "--to")
    if to_ms is not None and (from_ms or 0) > to_ms:
        raise InputError("--from is later than --to")
    stored = sim.open(db).run(run)
    kinds = [name.strip() for names in kind for name in names.split(",")] if kind else None
    subjects = {found for name in subject for found in stored.subjects_named(name)} if subject else None
    records = stored.records(kinds, subjects, from_ms, to_ms)
    if json:
        output.write(_document(stored.id, records))
    else:
        output.say(_lines(stored, records))


def _document(run_id: int | None, records: Iterable["Record"]) -> Iterator[str]:
    """An event to a line, as they are read: a long run's would not fit in memory."""
    from sim.analysis.history import event_to_dict

    yield f'{{"run": {run_id}, "events": ['
    for index, record in enumerate(records):
        yield f"{',' if index else ''}\n{json_format.dumps(event_to_dict(record))}"
    yield "\n]}\n"


def _lines(run: "StoredRun", records: Iterable["Record"]) -> Iterator[output.Line]:
    yield output.Styled(f"{'SEQ':>7}  {'TIME':>14}  {'CAUSE':>7}  {'KIND':<19}  SUBJECT AND DETAILS")
    for record in records:
        place = f"{record.seq:>7}  {_time(record.at_ms):>14}  {record.cause or '-':>7}"
        about = run.with_node_names(f"{record.subject}  {' '.join(_details(record))}")
        claim = f" nodeClaim={record.subject.removeprefix('node/')}" if record.kind == "NodeClaimCreated" else ""
        yield f"{place}  {record.kind:<19}  {about.rstrip()}{claim}"


def _time(at_ms: int) -> str:
    """Exact, and in the form that --from and --to read."""
    if at_ms % SECOND == 0:
        return format_duration(at_ms)
    minutes = format_duration(at_ms - at_ms % MINUTE) if at_ms >= MINUTE else ""
    return f"{minutes}{at_ms % MINUTE / SECOND:.3f}s"


def _details(record: "Record") -> Iterator[str]:
    """The fields that fit on a line and do not repeat the subject. --json has them all."""
    from sim.analysis.history import payload_of
    from sim.model.labels import CAPACITY_TYPE, INSTANCE_TYPE, ZONE

    own_name = record.subject.partition("/")[2]
    for name, value in payload_of(record).items():
        if name == "labels" and record.kind == "InstanceLaunched":
            yield from (value[key] for key in (INSTANCE_TYPE, ZONE, CAPACITY_TYPE) if key in value)
        elif name in ("price", "saving"):
            yield f"{name}=${value / DOLLAR:.4f}/h"
        elif value in (None, [], own_name, [own_name], record.subject):
            continue
        elif isinstance(value, list):
            text = ",".join(map(_text, value))
            yield f"{name}={text}" if len(text) <= _LONGEST_VALUE else f"{name}=({len(value)})"
        elif name == "outage" or not isinstance(value, dict):
            yield f"{name}={_text(value)}"


def _text(value: object) -> str:
    return value if isinstance(value, str) and value else json_format.dumps(value)
