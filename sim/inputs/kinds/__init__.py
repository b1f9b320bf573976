"""A reader for each kind of Kubernetes object."""
