"""Checks that need only the manifests: what each NodePool can launch, its weekly budgets, and latent problems."""

from sim.analysis.cluster_view import ClusterView
from sim.analysis.findings.spreads import merge_domain_findings
from sim.analysis.lint.faults import faults_of
from sim.analysis.lint.pools import describe_pool, zone_notes
from sim.engine import expand
from sim.model.plain import Json
from sim.model.scenario import Scenario


def lint(scenario: Scenario) -> Json:
    view = ClusterView(expand(scenario), at_rest=False)
    price_list = view.provider.cloud.price_list
    prices = [f"prices are {price_list}"] if price_list else []
    return {
        "nodePools": [describe_pool(view, pool) for _, pool in sorted(view.cluster.pools.items())],
        "findings": [finding.to_dict() for finding in merge_domain_findings(faults_of(view))],
        "notes": list(zone_notes(view)),
        "assumptions": [*prices, *scenario.assumptions],
        "unmodelled": list(scenario.unmodelled),
    }
