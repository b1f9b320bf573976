"""A pod's constraints within one solve: its own, those of its volumes, and its topology groups."""

from msgspec import Struct

from sim.karpenter.scheduling.node_affinity import with_hostname
from sim.karpenter.scheduling.placement_target import PlacementTarget
from sim.karpenter.scheduling.pod_data import PodData
from sim.karpenter.scheduling.refusals import Refusal, mismatch
from sim.karpenter.scheduling.topology import MatchingTopology, add_requirements
from sim.model.requirements import NO_REQUIREMENTS, Requirements


class PodConstraints(Struct, eq=False):
    """All that constrains one attempt to place a pod. Pods with the same data and volumes share an instance."""

    data: PodData
    volumes: list[Requirements]
    """Each way to suit all of its volumes. They are tried in order."""
    topologies: list[MatchingTopology]

    def narrow(
        self, target: PlacementTarget, requirements: Requirements, volumes: Requirements
    ) -> Requirements | Refusal:
        """Add the requirements of the volumes to a target's, and then those of the topology groups."""
        if volumes is not NO_REQUIREMENTS:
            own = with_hostname(requirements, volumes, target.hostname)
            if key := own.incompatible_key(volumes, target.may_be_undefined):
                return Refusal("volume", key, f"incompatible volume requirements, {mismatch(key, volumes, own)}")
            requirements = own & volumes
        return add_requirements(self.topologies, target, requirements) if self.topologies else requirements
