"""The solver: which nodes, existing or new, a set of pods would take."""
