"""A node's pods, as disruption sees them."""

from sim.karpenter.movable import can_move_now, guarding_pdbs, is_protected, is_reschedulable
from sim.state.cluster import Cluster
from sim.state.records import LivePod, PdbState, StateNode


class CandidatePods:
    """The pods of one node, sorted by what they mean for disruption. It holds until one of them, or a PDB, changes."""

    def __init__(self, cluster: Cluster, node: StateNode) -> None:
        self._node = node
        self._pod_changes = node.pod_changes
        self.reschedulable: list[LivePod] = []
        """The pods that would need another node."""
        self.movable: list[LivePod] = []
        """Those of them that Karpenter expects to be able to evict."""
        self.protected: list[LivePod] = []
        """The pods with a do-not-disrupt annotation that is in force."""
        self.guarded: dict[tuple[PdbState, ...], LivePod] = {}
        """The first pod under each set of PDBs."""
        for pod in node.pods.values():
            if protected := is_protected(cluster, pod):
                self.protected.append(pod)
            if pdbs := guarding_pdbs(cluster, pod):
                for together in _judged_together(cluster, pdbs):
                    self.guarded.setdefault(together, pod)
            if is_reschedulable(pod):
                self.reschedulable.append(pod)
                if not (protected or pdbs) or can_move_now(cluster, pod):
                    self.movable.append(pod)
        self.pdbs = [pdbs[0] for pdbs in self.guarded if len(pdbs) == 1]
        """Each PDB that is the only one of some pod."""
        self.always_block = bool(self.protected) or len(self.pdbs) < len(self.guarded)
        """They block the node whatever their PDBs allow."""
        self.cost = disruption_cost(self.reschedulable)
        self.is_empty = self.cost <= 1 if cluster.behavior.empty_by_cost else not self.reschedulable
        """Every node has a cost of 1, so an empty one is one whose pods add nothing to that."""

    @property
    def is_current(self) -> bool:
        return self._pod_changes == self._node.pod_changes


def _judged_together(cluster: Cluster, pdbs: list[PdbState]) -> list[tuple[PdbState, ...]]:
    """A pod's PDBs are judged as one set, since several of them block it. Earlier releases judged each alone."""
    return [tuple(pdbs)] if cluster.behavior.overlapping_pdbs_block else [(pdb,) for pdb in pdbs]


def disruption_cost(pods: list[LivePod]) -> float:
    """1 for the node, plus each pod's eviction cost if that is positive."""
    return 1 + sum([cost for pod in pods if (cost := pod.shape.eviction_cost) > 0])
