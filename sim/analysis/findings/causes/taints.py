"""Taints that are meant to last only while a node starts."""

import re

from sim.analysis.cluster_view import ClusterView
from sim.analysis.findings.finding import POOL_TAINTS, Cause
from sim.analysis.phrases import listed
from sim.kube.filters import blocking_taints
from sim.model.pools import NodePool
from sim.model.taints import Taint, Tolerations

_STARTUP_WORDS = re.compile(
    r"(not|un)[-_]?(ready|initiali[sz]ed|registered|configured|prepared)|start-?up-?taint|[./]startup$|readiness|initiali[sz]ing|bootstrapping"
    r"|network-?unavailable|(ignore|status)-taint\.cluster-autoscaler|[-_./](pending|starting|installing)\b"
    r"|wait(ing)?-for",
    re.IGNORECASE,
)


def is_named_for_startup(key: str) -> bool:
    """No field says that an agent will remove a taint, but such taints have names like agent-not-ready."""
    return bool(_STARTUP_WORDS.search(key))


def misplaced_startup_taints(view: ClusterView, pool: NodePool, tolerations: Tolerations) -> list[Taint]:
    """The pool's taints that keep a pod out, and that are named, or listed by any pool, as startup taints."""
    declared = {taint.key for other in view.cluster.pools.values() for taint in other.startup_taints}
    return [
        taint
        for taint in blocking_taints(pool.taints, tolerations)
        if taint.key in declared or is_named_for_startup(taint.key) or is_named_for_startup(taint.value)
    ]


def misplaced_taint_cause(pool: NodePool, taints: list[Taint]) -> Cause:
    keys = [taint.key for taint in taints]
    text = (
        f"NodePool {pool.name} lists {listed(map(str, taints))} under taints, so Karpenter takes it to be permanent "
        "and launches no node for a pod that does not tolerate it. It looks like a startup taint"
    )
    advice = (
        f"Move {listed(keys)} from taints to startupTaints in NodePool {pool.name}. Do not tolerate it, since it is "
        "there to keep pods off a node until its agent is ready."
    )
    return Cause("startup-taint-in-taints", pool.key, POOL_TAINTS, text, advice, {"keys": keys})
