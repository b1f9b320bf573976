"""A small workload for each pool, so that NodePools alone make a run that tests something."""

from sim.model.labels import NODE_POOL
from sim.model.plain import Json
from sim.model.pools import NodePool
from sim.model.scenario import Scenario

_NAMESPACE = "karpsim-probe"
_LONGEST_LABEL_VALUE = 63


def probes_for(scenario: Scenario) -> list[Json]:
    """Manifests to load after the scenario's inputs. A static pool launches nothing for pods, so it gets none."""
    return [_probe(pool) for pool in scenario.initial.objects if isinstance(pool, NodePool) and not pool.static]


def _probe(pool: NodePool) -> Json:
    labels = {"karpsim/probe": pool.name[:_LONGEST_LABEL_VALUE]}
    pod = {
        "nodeSelector": {NODE_POOL: pool.name},
        "tolerations": [{"key": taint.key, "operator": "Exists", "effect": taint.effect} for taint in pool.taints],
        "containers": [
            {"name": "probe", "image": "pause", "resources": {"requests": {"cpu": "100m", "memory": "64Mi"}}}
        ],
    }
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": pool.name, "namespace": _NAMESPACE},
        "spec": {
            "replicas": 1,
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": pod},
        },
    }
