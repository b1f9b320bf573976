"""Ways to reach Karpenter's answers with less work. None of them is in Karpenter, and none changes an answer.

Skip this package if you are learning the algorithm. Each accelerator's file says what it skips, why that is sound,
and what invalidates it. Only `sim.karpenter.wiring` imports from here.
"""
