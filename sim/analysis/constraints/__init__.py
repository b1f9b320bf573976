"""Topology constraints: their counts in each domain, the domains that their pods can reach, and their status."""
