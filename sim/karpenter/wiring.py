"""Puts Karpenter's deciders together. Only this file knows the accelerators, and decides which of them are used."""

from functools import partial

from sim.cloud.provider import Provider
from sim.karpenter.accelerators.candidate_pruning import SimulationPruner
from sim.karpenter.accelerators.early_exit import EarlyExit
from sim.karpenter.accelerators.known_fields import knows_settings
from sim.karpenter.accelerators.pruning import KnownRefusals, TargetPruner
from sim.karpenter.context import KarpenterContext
from sim.karpenter.disruption.candidate_index import CandidateIndex
from sim.karpenter.disruption.methods import DisruptionMethods
from sim.karpenter.disruption.pruner import CandidatePruner
from sim.karpenter.earlier.context import EarlierContext
from sim.karpenter.earlier.methods import EarlierMethods
from sim.karpenter.launchable.context import EarlierLaunchableContext, LaunchableContext
from sim.model.accelerators import Accelerator, is_on
from sim.model.behavior import Behavior
from sim.model.scenario import Scenario


def new_context(provider: Provider) -> KarpenterContext:
    """For the cluster and the scenario that the cloud provider serves."""
    scenario = provider.scenario
    settings = provider.cluster.upgraded_to or scenario.karpenter
    karpenter = _context_class(scenario)(provider.cluster, provider, settings, scenario.seed)
    if _uses(scenario, "pruning"):
        karpenter.pruner = partial(TargetPruner, known=KnownRefusals())
    if _uses(scenario, "early_exit"):
        karpenter.stop_rule = EarlyExit
    return karpenter


def new_disruption_methods(karpenter: KarpenterContext) -> DisruptionMethods:
    scenario, index = karpenter.provider.scenario, CandidateIndex(karpenter)
    methods_class = DisruptionMethods if _has_only_todays_rules(scenario) else EarlierMethods
    cost_bounds, partial_simulation = _uses(scenario, "cost_bounds"), _uses(scenario, "partial_simulation")
    if not cost_bounds and not partial_simulation:
        return methods_class(index, CandidatePruner())
    pruner = SimulationPruner(index, cost_bounds=cost_bounds, partial_simulation=partial_simulation)
    return methods_class(index, pruner)


def _context_class(scenario: Scenario) -> type[KarpenterContext]:
    if scenario.karpenter.topology_domains == "launchable":
        return LaunchableContext if _has_only_todays_rules(scenario) else EarlierLaunchableContext
    return KarpenterContext if _has_only_todays_rules(scenario) else EarlierContext


def _has_only_todays_rules(scenario: Scenario) -> bool:
    """The run starts on a release that behaves as the latest does, and its timeline has no upgrade."""
    return scenario.karpenter.behavior == Behavior() and len(scenario.karpenter_settings) == 1


def _uses(scenario: Scenario, accelerator: Accelerator) -> bool:
    return is_on(scenario, accelerator) and all(
        knows_settings(settings, accelerator) for settings in scenario.karpenter_settings
    )
