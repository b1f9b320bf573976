"""Packed amounts fit exactly when plain ones do."""

from hypothesis import given, settings
from hypothesis import strategies as st

from sim.inputs.fields import LARGEST_AMOUNT
from sim.karpenter.accelerators.packed_amounts import Packer
from sim.model.resources import fits, total_of

AMOUNTS = st.dictionaries(st.sampled_from("abc"), st.sampled_from([0, 1, 2, 3, LARGEST_AMOUNT - 1, LARGEST_AMOUNT]))


@settings(derandomize=True, max_examples=300)
@given(AMOUNTS, st.lists(AMOUNTS, max_size=4))
def test_pods_overflow_a_node_only_if_they_do_not_fit(available, pods):
    packer = Packer()
    requests = sum(map(packer.pack, pods))
    assert (not (packer.fullness(available) + requests) & packer.overflow) == fits(total_of(pods), available)
