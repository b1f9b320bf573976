"""The names of the accelerators, which make a run faster and never change it."""

from typing import Literal, get_args

from sim.model.scenario import Scenario

Accelerator = Literal["pruning", "early_exit", "cost_bounds", "partial_simulation", "idle_passes", "kube_masks"]
ACCELERATORS: tuple[Accelerator, ...] = get_args(Accelerator)


def is_on(scenario: Scenario, accelerator: Accelerator) -> bool:
    """Users switch them all off with `engine.shortcuts: false`. Tests also switch off one at a time."""
    return scenario.shortcuts and accelerator not in scenario.accelerators_off
