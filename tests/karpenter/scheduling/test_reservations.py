"""Capacity reservations within one pass."""

from tests.support.builders import CAPACITY, one_of, pool
from tests.support.decisions import Provisioned, pending
from tests.support.stories import SIZES, catalog, instance_type, reserved_offering


def test_a_pod_waits_for_the_next_pass_when_other_claims_hold_every_reservation():
    types = catalog(instance_type("small", *SIZES["small"], reserved_offering(1)))
    either = pool("general", one_of(CAPACITY, "reserved", "on-demand"))
    found = Provisioned(types, either, pending("a", 2), pending("b", "1500m"))
    assert found.values_of(CAPACITY) == [["reserved"]]
    assert "could not be reserved" in found.failures["b"]
