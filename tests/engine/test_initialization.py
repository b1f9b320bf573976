"""Karpenter initializes a NodeClaim by what its Node reports."""

import pytest
from msgspec.structs import replace

from sim.engine.controllers.karpenter.lifecycle.initialization import Initialization
from tests.support.builders import pool, workload
from tests.support.stories import run

WITH_STARTUP_TAINT = pool(template={"startupTaints": [{"key": "cni", "effect": "NoSchedule"}]})
REPORTS = {
    "a good start": (lambda state, node: node, 1),
    "a startup taint stays": (lambda state, node: replace(node, taints=state.claim.startup_taints), 0),
    "not Ready": (lambda state, node: replace(node, ready=False), 0),
}


@pytest.mark.parametrize(("altered", "initialized"), REPORTS.values(), ids=REPORTS)
def test_a_claim_is_initialized_only_if_its_node_has_started(monkeypatch, altered, initialized):
    observe = Initialization.observe
    monkeypatch.setattr(Initialization, "observe", lambda self, state, node: observe(self, state, altered(state, node)))
    story = run(WITH_STARTUP_TAINT, workload())
    assert (len(story.of("NodeInitialized")), len(story.launched())) == (initialized, 1)
