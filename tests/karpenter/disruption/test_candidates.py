"""What keeps every method from a node."""

from tests.support.builders import pdb
from tests.support.decisions import DRIFTED, Disrupted, running, unlimited_pool


def test_a_do_not_disrupt_pod_blocks_its_node():
    found = Disrupted(unlimited_pool(), running("a", 1, conditions=DRIFTED, protected=True))
    assert found.blocked == {"a": "pod default/web-a-0 has the karpenter.sh/do-not-disrupt annotation"}


def test_a_pdb_that_allows_nothing_blocks_a_node():
    found = Disrupted(unlimited_pool(), running("a", 1, conditions=DRIFTED), pdb(minAvailable=1))
    assert found.blocked == {"a": "PDB default/web allows no disruption"}


def test_two_pdbs_block_a_node_even_if_both_allow_an_eviction():
    pdbs = [pdb(name=name, minAvailable=0) for name in ("one", "two")]
    assert "multiple PDBs" in Disrupted(unlimited_pool(), running("a", 1, conditions=DRIFTED), pdbs).blocked["a"]
