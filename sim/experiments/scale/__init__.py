"""How Karpenter's work grows with a cluster.

Four experiments run the real solver or controller on made-up clusters, with each value of one setting. `growth`
enlarges a user's own. Each gives one JSON document, from which all tables and figures are drawn.
"""

from sim.experiments.scale import convergence, domains, growth, interruption, topology
from sim.experiments.scale.experiment import Experiment, View

EXPERIMENTS: dict[str, Experiment] = {
    one.name: one for one in (topology.EXPERIMENT, interruption.EXPERIMENT, domains.EXPERIMENT, convergence.EXPERIMENT)
}
VIEWS: dict[str, View] = {name: one.view for name, one in EXPERIMENTS.items()} | {growth.NAME: growth.VIEW}
"""By a document's `experiment`."""
