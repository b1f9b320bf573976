"""The `partial_simulation` accelerator.

It skips a disruption simulation that would fail because a pod takes an uninitialized node, or because the pods that are
left over cannot share one cheaper node. Nearly all simulations fail in one of those ways, most within a few pods.

It runs first fit on the existing nodes alone. That is sound because it stops at the first step of which it is not
certain, and because it only ever rules a candidate out: the scheduler decides all the rest. It is a second model of
first fit, so a test holds it against the scheduler on random clusters. It is kept until a pod or a node comes,
goes or is changed in a way that the scheduler could see.
"""

from sim.karpenter.accelerators.partial_simulation.context import LastingFacts
from sim.karpenter.accelerators.partial_simulation.failures import KnownFailures
from sim.karpenter.accelerators.partial_simulation.simulator import PartialSimulator

__all__ = ["KnownFailures", "LastingFacts", "PartialSimulator"]
