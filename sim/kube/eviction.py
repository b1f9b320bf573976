"""PodDisruptionBudget arithmetic, and the eviction API's answer."""

from sim.model.units import share_of
from sim.model.workload_kinds import kinds_where
from sim.state.cluster import Cluster
from sim.state.records import LivePod, PdbState

_UNSCALABLE = kinds_where(lambda traits: not traits.has_replicas and not traits.job_path)


def expected_pods(pdb: PdbState) -> int:
    if isinstance(pdb.spec.min_available, int):
        return len(pdb.pods)
    total, has_unknown_owner = 0, False
    for owner in filter(None, pdb.owners):
        if owner.kind in _UNSCALABLE:
            return 0  # it has no replica count, so the PDB's controller fails and allows nothing
        total += owner.desired
        has_unknown_owner |= owner.spec is None
    return pdb.spec.given_expected if has_unknown_owner and pdb.spec.given_expected else total


def desired_healthy(pdb: PdbState) -> int:
    return _desired_of(pdb, expected_pods(pdb))


def _desired_of(pdb: PdbState, expected: int) -> int:
    if pdb.spec.max_unavailable is not None:
        return max(0, expected - share_of(pdb.spec.max_unavailable, expected, round_up=True))
    return share_of(pdb.spec.min_available or 0, expected, round_up=True)


def disruptions_allowed(cluster: Cluster, pdb: PdbState) -> int:
    if cluster.as_given:
        return pdb.spec.given_allowed
    unset = pdb.spec.min_available is None and pdb.spec.max_unavailable is None
    expected = 0 if unset else expected_pods(pdb)
    return max(0, pdb.healthy - _desired_of(pdb, expected)) if expected else 0


def eviction_refusal(cluster: Cluster, pod: LivePod) -> str:
    """Why the API would refuse to evict the pod now. Empty if it would not."""
    pdbs = cluster.pdb_index.selecting(pod.shape)
    if not pdbs or not pod.active or pod.node is None or (pod.phase_pending and not pod.shape.ready_delay_ms):
        return ""
    if len(pdbs) > 1:
        return f"more than one PDB selects it: {', '.join(sorted(pdb.spec.name for pdb in pdbs))}"
    pdb = pdbs[0]
    if not pod.ready and (pdb.spec.always_evicts_unhealthy or pdb.healthy >= desired_healthy(pdb) > 0):
        return ""
    return "" if disruptions_allowed(cluster, pdb) else f"PDB {pdb.spec.name} allows no disruption"
