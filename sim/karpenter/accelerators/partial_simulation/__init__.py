"""The `partial_simulation` accelerator.

It skips a disruption simulation that would fail because a pod takes an uninitialized node, or because no cheaper node
holds the pods that are left over. Most simulations fail in one of those ways, which this sees at a tenth of the cost.

It runs first fit on the existing nodes alone. That is sound because it stops at the first step of which it is not
certain, and because it only ever rules a candidate out: the scheduler decides all the rest. It is a second model of
first fit, so a test holds it against the scheduler on random clusters. Every event invalidates it.
"""

from sim.karpenter.accelerators.partial_simulation.simulator import PartialSimulator

__all__ = ["PartialSimulator"]
