"""The requirement algebra against plain sets of values."""

from hypothesis import given, settings
from hypothesis import strategies as st

from sim.model.requirements import Requirement, Requirements
from sim.model.selectors import BOUNDS, Expression

NAMED = ["1", "2", "3", "x"]
UNIVERSE = [*NAMED, "-1", "0", "9", "unnamed"]
seeded = settings(derandomize=True, deadline=None, max_examples=200)

expressions = st.one_of(
    st.builds(Expression, st.just("k"), st.sampled_from(["Exists", "DoesNotExist"])),
    st.builds(Expression, st.just("k"), st.sampled_from(BOUNDS), st.tuples(st.sampled_from("123"))),
    st.builds(
        Expression,
        st.just("k"),
        st.sampled_from(["In", "NotIn"]),
        st.lists(st.sampled_from(NAMED), min_size=1).map(tuple),
    ),
)
conjunctions = st.lists(expressions, min_size=1, max_size=4)


def allowed(requirement):
    return set(filter(requirement.has, UNIVERSE))


def matching(*parts):
    return {value for value in UNIVERSE if all(part.matches({"k": value}) for part in parts)}


@seeded
@given(conjunctions)
def test_a_conjunction_allows_the_values_that_match_every_expression(parts):
    assert allowed(Requirements.parse(parts)["k"]) == matching(*parts)


@seeded
@given(expressions, expressions)
def test_two_requirements_agree_if_a_value_or_the_absence_of_the_label_meets_both(one, other):
    expected = bool(matching(one, other)) or (one.matches({}) and other.matches({}))
    assert Requirement.of(one).agrees_with(Requirement.of(other)) == expected


@seeded
@given(conjunctions, conjunctions)
def test_the_order_of_joining_makes_no_difference(some, others):
    first, second = Requirements.parse(some), Requirements.parse(others)
    assert first & second is second & first
    assert allowed((first & second)["k"]) == matching(*some, *others)


@seeded
@given(expressions)
def test_an_undefined_key_clashes_unless_it_is_exempt_or_may_be_absent(wanted):
    nothing, asked = Requirements.parse(), Requirements.parse([wanted])
    assert nothing.incompatible_key(asked) == (None if wanted.matches({}) else "k")
    assert nothing.incompatible_key(asked, exempt=frozenset("k")) is None
    assert nothing.intersects(asked)


def test_the_larger_min_values_wins():
    parts = [Expression("k", "Exists", min_values=3), Expression("k", "In", tuple(NAMED), min_values=2)]
    assert Requirements.parse(parts).minimums == {"k": 3}
