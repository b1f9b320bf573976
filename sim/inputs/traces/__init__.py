"""Recordings to replay. A format's reader gives facts; those become the lifetimes of pods, or a cluster's history."""
