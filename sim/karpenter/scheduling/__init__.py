"""Karpenter's scheduler, which plans pods onto existing nodes and new NodeClaims. Start reading at scheduler.py."""
