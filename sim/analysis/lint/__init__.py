"""What shows from the manifests alone: what each pool can launch, its week of budgets, and latent faults."""

from sim.analysis.cluster_view import ClusterView
from sim.analysis.findings.spreads import with_traps_joined
from sim.analysis.lint.faults import faults_of
from sim.analysis.lint.pools import describe_pool, zone_notes
from sim.engine import expand
from sim.model.plain import Json
from sim.model.scenario import Scenario


def lint(scenario: Scenario) -> Json:
    inquiry = ClusterView(expand(scenario), at_rest=False)
    machines = inquiry.provider.machines
    prices = [f"prices are {machines.region} list prices of {machines.prices_date}"] if machines else []
    return {
        "nodePools": [describe_pool(inquiry, pool) for _, pool in sorted(inquiry.cluster.pools.items())],
        "findings": [finding.to_dict() for finding in with_traps_joined(faults_of(inquiry))],
        "notes": list(zone_notes(inquiry)),
        "assumptions": [*prices, *scenario.assumptions],
        "unmodelled": list(scenario.unmodelled),
    }
