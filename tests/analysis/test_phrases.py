import pytest

from sim.analysis.phrases import an_hour, dollars
from sim.model.units import DOLLAR


@pytest.mark.parametrize(
    ("amount", "text"),
    [(0, "$0.00"), (0.0004, "$0.00"), (0.096, "$0.096"), (0.544, "$0.544"), (0.9996, "$1.00"), (1234.5, "$1,234.50")],
)
def test_an_amount_and_a_price_are_rounded_alike(amount, text):
    assert dollars(amount) == text
    assert an_hour(amount * DOLLAR) == f"{text} an hour"
