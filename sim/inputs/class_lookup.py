"""Finds the node class of a NodePool, and tells a class that does not exist from one that the input leaves out."""

from collections.abc import Mapping

from sim.inputs.documents import AUTO_MODE, AWS, Document, holds
from sim.inputs.inventory import Inventory
from sim.inputs.kinds.node_classes import failed_conditions
from sim.inputs.kinds.pools import class_name, class_reference, class_type


class NodeClassLookup:
    """Says whether a pool's class is missing. An input that starts with no classes at all has only left them out."""

    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory
        self._has_classes = bool(inventory.of("EC2NodeClass", "NodeClass"))
        pools = (document for document in inventory.original.values() if document.kind == "NodePool")
        self._only_in_cluster = {
            class_name(pool)
            for pool in pools
            if holds(pool.condition("Ready")) and not class_of(pool, inventory.current)
        }
        """A dumped pool that is Ready shows that its class exists, although the dump does not hold it."""

    def is_missing_for(self, pool: Document) -> bool:
        if not self._has_classes or not class_reference(pool) or class_of(pool, self._inventory.current):
            return False
        group, name = class_type(pool)[0], class_name(pool)
        is_built_in = (group, name) == (AUTO_MODE, "default")
        return group in (AWS, AUTO_MODE) and not is_built_in and name not in self._only_in_cluster

    def has_failed_for(self, pool: Document) -> bool:
        """Whether a condition of the pool's class is False, for which Karpenter marks the pool as not Ready."""
        node_class = class_of(pool, self._inventory.current)
        return node_class is not None and bool(failed_conditions(node_class))


def class_of(pool: Document, documents: Mapping[str, Document]) -> Document | None:
    return documents.get(f"ec2nodeclass/{class_name(pool)}") or documents.get(f"nodeclass/{class_name(pool)}")
