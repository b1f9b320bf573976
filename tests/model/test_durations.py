"""How durations are written for people."""

import pytest

from sim.model.units import format_duration, format_rounded_duration, parse_duration


@pytest.mark.parametrize(
    ("given", "exact", "rounded"),
    [
        ("47s", "47s", "47s"),
        ("250s", "4m10s", "4m10s"),
        ("1h47s", "1h0m47s", "1h1m"),
        ("1h47m", "1h47m", "1h47m"),
        ("23h59m45s", "23h59m45s", "1d"),
        ("2d5m", "2d0h5m", "2d"),
        ("-1h47s", "-1h0m47s", "-1h1m"),
    ],
)
def test_a_duration_skips_no_unit_and_a_rounded_one_has_at_most_two(given, exact, rounded):
    length_ms = parse_duration(given)
    assert (format_duration(length_ms), format_rounded_duration(length_ms)) == (exact, rounded)
    assert parse_duration(exact) == length_ms
