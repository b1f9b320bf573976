"""Recordings to replay. A format's reader gives facts; those become the lives of pods, or a cluster's history."""
