"""What holds of every run also holds of random scenarios with autoscalers, Rollouts and quotas."""

from random import Random

import pytest

from tests.engine.test_random_scenarios import check_causes, check_fold, check_plain_ways
from tests.support.autoscaling import add_autoscalers
from tests.support.random_scenarios import random_scenario
from tests.support.stories import Story, load


def autoscaled_scenario(chance):
    while True:
        manifests, spec = random_scenario(chance)
        add_autoscalers(manifests, spec)
        if any(one["kind"] in ("HorizontalPodAutoscaler", "ScaledObject") for one in manifests):
            return load(manifests, **spec)


@pytest.mark.parametrize("seed", range(20))
def test_an_autoscaled_run_is_sound_replayable_and_the_same_without_shortcuts(seed):
    loaded = autoscaled_scenario(Random(seed))
    story = Story(loaded)
    assert story.problems == []
    check_causes(story, loaded)
    check_fold(story, loaded)
    check_plain_ways(story, loaded)
