"""Answers drawn from a cluster or a stored run."""
