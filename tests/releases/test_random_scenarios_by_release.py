"""Under every release, a random run holds the invariants, and is the same without shortcuts.

KARPSIM_EXAMPLES=100 tries that many for each release.
"""

import os
from random import Random

import pytest
from msgspec.structs import replace

from sim.model.releases import MINOR_RELEASES, settings_of_release
from tests.support.crowded_clusters import crowded_cluster, odd_cluster
from tests.support.random_scenarios import random_scenario
from tests.support.stories import Story, load

EXAMPLES = int(os.environ.get("KARPSIM_EXAMPLES", "3"))
PATCHES = ("1.0.0", "1.6.0", "1.8.4", "1.11.0")
"""Those with rules that the last patch of no release has."""


def check_run(loaded):
    story, plain = Story(loaded), Story(replace(loaded, shortcuts=False))
    assert story.problems == []
    assert plain.records == story.records
    assert (plain.verdict, plain.ending.end_ms) == (story.verdict, story.ending.end_ms)


@pytest.mark.parametrize("version", [*MINOR_RELEASES, *PATCHES])
def test_a_run_is_sound_and_the_same_without_shortcuts(version):
    for number in range(EXAMPLES):
        manifests, spec = random_scenario(Random(f"{version} {number}"))
        spec["karpenter"]["version"] = version
        check_run(load(manifests, **spec))


@pytest.mark.parametrize("version", ["1.0.0", "1.3.0", "1.8.4", "1.12"])
def test_so_is_a_crowded_one_in_which_the_accelerators_have_work(version):
    for number in range(EXAMPLES // 3):
        loaded = (odd_cluster, crowded_cluster)[number % 2](Random(f"{version} {number}"))
        behavior = settings_of_release(version, {}, {}).behavior
        check_run(replace(loaded, karpenter=replace(loaded.karpenter, behavior=behavior)))


@pytest.mark.parametrize("number", range(2 * EXAMPLES))
def test_so_is_one_that_changes_release_half_way(number):
    chance = Random(f"upgrade {number}")
    manifests, spec = random_scenario(chance)
    spec["karpenter"]["version"], later = chance.sample([*MINOR_RELEASES, *PATCHES], 2)
    spec["timeline"].append({"at": f"{chance.randint(0, 720)}s", "upgrade": {"version": later}})
    check_run(load(manifests, **spec))
