"""What holds of every run, on random scenarios. KARPSIM_EXAMPLES=3000 tries many more."""

import os
from random import Random

import yaml
from hypothesis import HealthCheck, Phase, example, given, note, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from sim.state.cluster import Cluster
from tests.support.random_scenarios import random_scenario
from tests.support.snapshot import snapshot
from tests.support.stories import Story, load

INPUTS = {
    *("ObjectApplied", "ObjectDeleted", "ShapeDefined", "NodeFound", "PodCreated", "PodDeleting", "NodeDeleting"),
    *("WorkloadScaled", "WorkloadRestarted", "InstanceOutdated", "InterruptionSent", "OutageStarted", "NodeEdited"),
    *("NodeConditionChanged", "StatusCheckChanged", "LoadChanged"),
}
"""The kinds of event that an input can be."""


def check_causes(story, loaded):
    input_times = {0, *(action.at_ms for action in loaded.timeline)}
    uncaused = [record for record in story.records if record.cause is None]
    assert [record for record in uncaused if record.kind not in INPUTS or record.at_ms not in input_times] == []


def check_fold(story, loaded):
    folded = Cluster(loaded.start_ms)
    for record in story.records:
        folded.apply(record.event(), record.at_ms)
    folded.now_ms = story.cluster.now_ms
    assert snapshot(folded) == snapshot(story.cluster)


def check_plain_ways(story, loaded):
    old_lookups = replace(loaded.karpenter, domain_lookup="scan", interruption_lookup="list")
    for variant in (replace(loaded, shortcuts=False), replace(loaded, karpenter=old_lookups)):
        other = Story(variant)
        assert other.records == story.records
        assert (other.verdict, other.ending.end_ms) == (story.verdict, story.ending.end_ms)


@settings(
    max_examples=int(os.environ.get("KARPSIM_EXAMPLES", "60")),
    derandomize=True,
    deadline=None,
    phases=[Phase.generate],
    suppress_health_check=[HealthCheck.too_slow],
)
@given(st.integers(0, 2**32))
@example(9160772)  # retries that back off are given up between two idle passes
@example(1749689)  # disruption acts on the very tick of a skipped provisioning pass
@example(207)  # a batch opens on the very tick of a skipped provisioning pass
def test_a_run_is_sound_explained_replayable_and_the_same_without_shortcuts(seed):
    manifests, spec = random_scenario(Random(seed))
    note(yaml.safe_dump({"manifests": manifests[1:], "spec": spec}, default_flow_style=None))
    loaded = load(manifests, **spec)
    story = Story(loaded)
    assert story.problems == []
    check_causes(story, loaded)
    check_fold(story, loaded)
    check_plain_ways(story, loaded)
