"""Values as YAML that both Kubernetes and our own reader take back unchanged."""

import yaml

from sim.inputs.files.yaml_values import scalar


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
    """A YAML writer that uses no aliases, and quotes any text that could be read as another type."""

    def ignore_aliases(self, _: object) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.Node:
        """PyYAML would leave `y` and `1e3` bare, which Kubernetes takes for a boolean and a number."""
        node: yaml.Node = self.represent_scalar("tag:yaml.org,2002:str", text, None if scalar(text) == text else "'")
        return node


_Dumper.add_representer(str, _Dumper.represent_text)


def dump_yaml(value: object, *, compact: bool = False, width: int = 120) -> str:
    """All ASCII, so no name can pose as an escape sequence on a terminal. `compact` puts flat collections inline."""
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, default_flow_style=None if compact else False, width=width)
