"""Schedules on the days when daylight saving time begins and ends."""

from datetime import UTC, datetime

import pytest

from sim.model.cron import parse_cron, time_zone


@pytest.mark.parametrize(
    ("schedule", "after", "expected"),
    [
        pytest.param("30 2 * * *", "03-07T07:30", "03-09T06:30", id="a skipped time does not fire"),
        pytest.param("30 * * * *", "03-08T06:30", "03-08T07:30", id="an hourly schedule goes on in spring"),
        pytest.param("0 9 * * *", "03-07T14:00", "03-08T13:00", id="a later time follows the clocks"),
        pytest.param("30 1 * * *", "11-01T05:30", "11-01T06:30", id="a repeated time fires twice"),
        pytest.param("30 1 * * *", "11-01T06:30", "11-02T06:30", id="and no more"),
        pytest.param("*/15 * * * *", "11-01T05:45", "11-01T06:00", id="a frequent schedule has no gap in autumn"),
    ],
)
def test_the_next_firing_in_new_york(schedule, after, expected):
    after_ms, expected_ms = (
        1000 * int(datetime.fromisoformat(f"2026-{text}").replace(tzinfo=UTC).timestamp()) for text in (after, expected)
    )
    assert parse_cron(schedule).next_after(after_ms, time_zone("America/New_York")) == expected_ms
