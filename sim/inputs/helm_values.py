"""Karpenter's settings from the values of its Helm chart, read as the chart's templates read them."""

from collections.abc import Sequence

from sim.inputs import controller
from sim.inputs.controller import OPTIONS, QUEUE, Stated
from sim.inputs.fields import Field
from sim.inputs.references import Absent, References

SIGNS = frozenset({"clusterName", "featureGates", *(option.helm_name for option in OPTIONS)})
"""The keys under `settings` by which Karpenter's values are recognised."""


def own_values(value: Field) -> Field:
    """A chart that has Karpenter's as a dependency keeps its values under `karpenter`."""
    return value["karpenter"] if isinstance(value["karpenter"].value, dict) else value


def are_helm_values(value: Field) -> bool:
    match own_values(value).value if isinstance(value.value, dict) else None:
        case {"settings": dict(settings)} if not SIGNS.isdisjoint(settings):
            return True
        case {"controller": {"env": list(env)}}:
            return controller.names_a_setting(env)
    return False


def absent_values(reference: Field, what: str) -> Field:
    """Stands for values that are not in the input, and so could hold any setting."""
    absent = Absent(reference, what)
    settings = {option.helm_name: absent for option in OPTIONS}
    return reference.holding({"settings": settings | {"featureGates": {"spotToSpotConsolidation": absent}}})


def is_absent(values: Field) -> bool:
    return are_helm_values(values) and isinstance(own_values(values)["settings"][QUEUE.helm_name].value, Absent)


def read_values(layers: Sequence[Field], references: References) -> Stated:
    """The settings that these values mention. A later layer overrides an earlier one, as with `helm -f`."""
    layers = [own_values(layer) for layer in layers]
    env_from, env = (_last(layers, "controller", name) for name in ("envFrom", "env"))
    imported = controller.read_env_from(env_from, references, "") if env_from else {}
    stated: Stated = {}
    for option in OPTIONS:
        field = _last(layers, "settings", option.helm_name)
        if option is QUEUE and not field:  # by default the chart sets every variable but this one
            field = _last(layers, "settings", "aws", "interruptionQueueName") or imported.get(option.variable, field)
        if field is not None:
            # The chart leaves out a value that is empty, false or the number 0. The text "0" is kept.
            stated[option.path] = field or imported.get(option.variable, field.holding(None))
    for layer in layers:
        for name, state in layer["settings"]["featureGates"].entries():
            stated |= controller.gate(name, state)
    if tag := _last(layers, "controller", "image", "tag"):
        stated |= controller.version_in(tag)
    return stated | controller.settings_in(controller.read_env(env, references, "")) if env else stated


def _last(layers: Sequence[Field], *keys: str) -> Field | None:
    """The value in the last layer that has this key, even if it is null."""
    for field in reversed(layers):
        for key in keys[:-1]:
            field = field[key]
        if keys[-1] in field.mapping():
            return field[keys[-1]]
    return None
