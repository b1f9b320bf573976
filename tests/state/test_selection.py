"""The index of selectors against trying them all."""

from hypothesis import given, settings
from hypothesis import strategies as st

from sim.model.pods import PodShape
from sim.model.selectors import Selector
from sim.model.values import NO_RESOURCES, Labels
from sim.state.cluster import own_pods
from sim.state.selection import SelectorIndex

LABELS = [Labels(), Labels(app="a"), Labels(app="b"), Labels(app="a", tier="x"), Labels(tier="x")]
SHAPES = [PodShape("default", labels, NO_RESOURCES, (0, 0)) for labels in LABELS]


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.sampled_from([Selector(labels) for labels in LABELS]), min_size=10))
def test_answers_follow_the_selectors_that_come_and_go(toggled):
    index, held = SelectorIndex(lambda selector: own_pods("default", selector)), set()
    for selector in toggled:
        (index.remove if selector in held else index.add)(selector, selector)
        held ^= {selector}
        for shape in SHAPES:
            assert set(index.selecting(shape)) == {one for one in held if one.matches(shape.labels)}
