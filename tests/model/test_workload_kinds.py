from typing import get_args

from sim.model.workload_kinds import WORKLOAD_KINDS
from sim.model.workloads import Kind


def test_every_kind_that_can_be_stored_has_its_traits():
    assert tuple(WORKLOAD_KINDS) == get_args(Kind)
