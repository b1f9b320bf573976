"""The standing masks against plain dicts and sets."""

from hypothesis import given, settings
from hypothesis import strategies as st

from sim.state.masks import EquivalenceClasses, OrderedIndex, ResourceIndex, members

SLOTS = range(200)
seeded = settings(derandomize=True, deadline=None, max_examples=50)
few_slots = st.integers(0, 5)


def mask_of(slots):
    return sum(1 << slot for slot in slots)


def amounts(least):
    return st.dictionaries(st.sampled_from(["cpu", "memory"]), st.integers(least, 5))


@seeded
@given(st.sets(st.sampled_from(SLOTS)))
def test_members_come_in_order_of_slot(slots):
    assert members(mask_of(slots), SLOTS) == sorted(slots)


@seeded
@given(st.lists(st.tuples(few_slots, st.none() | amounts(-2), amounts(1)), min_size=10))
def test_room_is_right_after_every_change(steps):
    index, plain = ResourceIndex(), {}
    for slot, free, requests in steps:
        index.put(slot, free)
        plain[slot] = free
        present = {slot: free for slot, free in plain.items() if free is not None}
        roomy = [slot for slot, free in present.items() if all(free.get(r, 0) >= n for r, n in requests.items())]
        assert index.fitting(requests) == mask_of(roomy)


@seeded
@given(st.lists(st.tuples(few_slots, st.none() | st.integers(0, 6), st.integers(2, 4)), min_size=10))
def test_a_standing_question_follows_its_members(steps):
    grouping, plain = EquivalenceClasses(), {}
    for slot, kind, divisor in steps:
        grouping.put(slot, kind)
        plain[slot] = kind
        expected = [slot for slot, kind in plain.items() if kind is not None and kind % divisor == 0]
        assert grouping.where(divisor, lambda kind, divisor=divisor: kind % divisor == 0) == mask_of(expected)


@seeded
@given(st.randoms(use_true_random=True), st.integers(0, len(SLOTS)), st.sets(st.sampled_from(SLOTS)))
def test_any_subset_is_walked_in_order_of_rank(chance, dropped, subset):
    ranking, ranks = OrderedIndex(), {}
    for slot in chance.choices(SLOTS, k=400):
        ranks[slot] = (chance.random(), slot)
        ranking.put(slot, ranks[slot], slot)
    moved = {slot: (chance.random(), slot) for slot in chance.sample(SLOTS, chance.choice([3, 150]))}
    ranks |= moved
    ranking.put_all([(slot, rank, slot) for slot, rank in moved.items()])
    for slot in chance.sample(SLOTS, dropped):
        ranks.pop(slot, None)
        ranking.drop(slot)
    in_order = sorted(ranks, key=ranks.get)
    assert list(ranking.walk(mask_of(subset))) == [slot for slot in in_order if slot in subset]
    assert list(map(ranking.position, in_order)) == list(range(len(in_order)))
    assert ranking.first(mask_of(subset)) == next((slot for slot in in_order if slot in subset), None)
    among = [slot for slot in in_order if slot in subset or slot % 3]
    numbered = ranking.numbered(mask_of(subset), mask_of(among))
    assert list(numbered) == [pair for pair in enumerate(among) if pair[1] in subset]
