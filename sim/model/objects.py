"""The base of the objects that users apply, patch and delete by name."""

from sim.model.values import Value


class Object(Value, frozen=True, tag_field="type", tag=True):
    """A named Kubernetes object, reduced to the fields that the simulation uses."""

    name: str
    """namespace/name, if the kind has namespaces."""

    @property
    def key(self) -> str:
        """kind/name or kind/namespace/name, in lower case as kubectl writes it."""
        return f"{type(self).__name__.lower()}/{self.name}"

    @property
    def namespace(self) -> str:
        return self.name.rpartition("/")[0]
