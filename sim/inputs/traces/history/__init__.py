"""Replays intent, not pods: a cluster's recorded history, joined to the workloads of the input.

A history of pods holds the evictions of the configuration that the user wants to replace. So only replicas, rollouts
and jobs are taken from it, and the simulation does the rest.
"""
