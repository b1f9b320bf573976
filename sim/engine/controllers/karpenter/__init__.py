"""Karpenter's controllers."""
