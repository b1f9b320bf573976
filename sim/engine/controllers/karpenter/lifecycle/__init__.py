"""Karpenter's reconcilers of a NodeClaim: launch, registration, initialization, expiration and drift."""
