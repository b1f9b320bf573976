"""`topologyDomains: launchable`, which is karpsim's own proposal and is in no release of Karpenter.

A spread counts the domains that kube-scheduler counts for the pod, and those in which a NodePool could launch a node
for it. Skip this package if you are learning Karpenter's algorithm. Only `sim.karpenter.wiring` imports from here.
"""
