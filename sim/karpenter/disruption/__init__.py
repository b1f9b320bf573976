"""Which nodes Karpenter would remove or replace."""
