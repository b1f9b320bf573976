"""docs/events.md is complete, and its SQL runs."""

import re
from pathlib import Path

import msgspec

import sim
from sim.state.events import KINDS
from sim.store.tables import metadata

PAGE = (Path(__file__).parents[2] / "docs" / "events.md").read_text(encoding="utf-8")


def test_every_column_is_described():
    columns = {column.name for table in metadata.tables.values() for column in table.columns}
    assert {name for name in columns if f"`{name}`" not in PAGE} == set()


def test_every_kind_is_described_with_its_fields():
    rows = dict(re.findall(r"^\| `([A-Z]\w+)` \|(.*?)\|", PAGE, re.MULTILINE))
    described = {kind: re.findall(r"`(\w+)`", fields) for kind, fields in rows.items()}
    assert described == {name: [f.encode_name for f in msgspec.structs.fields(kind)] for name, kind in KINDS.items()}


def test_every_example_finds_something(db, sql):
    sim.run(sim.load("spot-storm"), db)
    examples = re.findall(r"```sql\n(.*?)```", PAGE, re.DOTALL)
    assert examples
    assert [example for example in examples if not sql(example)] == []
