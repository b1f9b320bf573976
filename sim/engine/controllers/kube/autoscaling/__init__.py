"""Load, and the controllers that scale workloads by it."""
