"""Kubernetes' decisions: kube-scheduler, workload arithmetic and the eviction API."""
