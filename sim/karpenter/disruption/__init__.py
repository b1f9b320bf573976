"""Karpenter's disruption decisions: which nodes to remove or replace. Start reading at methods/."""
