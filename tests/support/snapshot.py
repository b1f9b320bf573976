"""A cluster as plain values, so that two clusters can be compared."""

import dataclasses
from typing import Any

from sim.model.buffers import CapacityBuffer
from sim.model.pods import PodShape
from sim.model.values import encode
from sim.model.workloads import Workload
from sim.state.cluster import Cluster
from sim.state.records import LivePod, PdbState, StateNode, WorkloadState

_DERIVED = frozenset({"pdb_index", "service_index", "pod_counts", "nodes", "pods", "workloads"})


def snapshot(cluster: Cluster) -> dict[str, Any]:
    """Every field of the cluster and of its records, found by looking, so that a new one cannot be forgotten.

    Indexes are left out, since they fill as deciders ask.
    """
    return {
        **{name: _plain(value) for name, value in _fields(cluster).items() if name not in _DERIVED},
        "nodes": {node.id: _plain(_fields(node)) for node in cluster.nodes},
        "pods": {key: _plain(_fields(pod)) for key, pod in cluster.pods.items()},
        "workloads": {key: _plain(_fields(workload)) for key, workload in cluster.workloads.items()},
    }


def _fields(record: Any) -> dict[str, Any]:
    names = getattr(record, "__slots__", None) or vars(record)
    return {name: getattr(record, name) for name in names if not name.startswith("_")}


def _plain(value: Any) -> Any:
    """Records refer to one another, and compare by identity, so a reference becomes a name."""
    match value:
        case StateNode() | PodShape():
            return value.id
        case LivePod() | WorkloadState():
            return value.key
        case Workload() | CapacityBuffer():  # each holds a shape
            return encode(value).decode()
        case dict():
            return {_plain(key): _plain(item) for key, item in value.items()}
        case set():
            return {item.spec.key if isinstance(item, PdbState) else item for item in value}
        case list():
            return list(map(_plain, value))
    return _plain(_fields(value)) if dataclasses.is_dataclass(value) else value
