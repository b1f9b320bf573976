"""Our cron against what Karpenter's Go library made of the same schedules."""

import json
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

from sim.model.cron import parse_cron

RECORDED = json.loads((Path(__file__).parents[1] / "recordings" / "parsers.json").read_text())["cron"]
MONDAY_MS = int(datetime(2026, 1, 5, tzinfo=UTC).timestamp()) * 1000


def next_four(schedule, zone=UTC):
    try:
        cron = parse_cron(schedule)
    except ValueError:
        return None
    firings, at_ms = [], MONDAY_MS
    while len(firings) < 4 and (at_ms := cron.next_after(at_ms, zone)):
        firings.append(f"{datetime.fromtimestamp(at_ms / 1000, UTC):%Y-%m-%dT%H:%M}")
    return firings


def test_schedules_fire_or_are_refused_as_recorded():
    assert {schedule: next_four(schedule) for schedule in RECORDED} == RECORDED


def test_a_schedule_follows_its_time_zone():
    assert next_four("0 9 * * *", timezone(timedelta(hours=-5)))[:2] == ["2026-01-05T14:00", "2026-01-06T14:00"]
