"""Topology constraints: their counts in each domain, the domains that their pods can reach, and their status."""

from sim.analysis.constraints.counts import Constraint, constraints_of, counts_of, counts_of_entry

__all__ = ["Constraint", "constraints_of", "counts_of", "counts_of_entry"]
