"""Karpenter's decisions. They read the cluster and know nothing of clocks, SQL or files."""
