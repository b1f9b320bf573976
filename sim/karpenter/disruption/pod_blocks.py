"""The candidates that their pods keep from being disrupted."""

from collections import defaultdict

from sim.karpenter.disruption.candidate_pods import CandidatePods
from sim.kube.eviction import disruptions_allowed
from sim.state.cluster import Cluster
from sim.state.masks import NodeSet
from sim.state.records import PdbState, StateNode


class PodBlocks:
    """PDBs open and close far more often than nodes change, so each has the set of candidates that it guards.

    Make a new instance when a PDB is applied or deleted.
    """

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self.closed_pdbs: set[PdbState] = set()
        """The PDBs that allow no disruption."""
        self.nodes: NodeSet = 0
        """Those of the added candidates that are blocked, as of the last `refresh`."""
        self._always: NodeSet = 0
        self._guarded: defaultdict[PdbState, NodeSet] = defaultdict(int)
        self._pdbs_of: dict[StateNode, list[PdbState]] = {}
        self._read_at = -1

    def add(self, node: StateNode, pods: CandidatePods) -> None:
        if pods.always_block:
            self._always |= node.bit
        self._pdbs_of[node] = pods.pdbs
        for pdb in pods.pdbs:
            self._guarded[pdb] |= node.bit

    def drop(self, node: StateNode) -> None:
        if node in self._pdbs_of:
            others = ~node.bit
            self._always &= others
            for pdb in self._pdbs_of.pop(node):
                self._guarded[pdb] &= others

    def refresh(self) -> None:
        cluster, since, self._read_at = self._cluster, self._read_at, self._cluster.seq
        for pdb in cluster.pdbs.values() if since != cluster.seq else ():
            if pdb.last_event > since and (pdb in self.closed_pdbs) == bool(disruptions_allowed(cluster, pdb)):
                self.closed_pdbs ^= {pdb}
        self.nodes = self._always
        for pdb in self.closed_pdbs:
            self.nodes |= self._guarded[pdb]
