"""Checks that a provisioning plan stays the same for as long as the scheduling context says that it will."""

from sim.cloud.provider import Provider
from sim.engine import simulate
from sim.karpenter import background_pods, new_context, provision


class PlanComparison:
    """Plans after every event. `repeats` counts the plans with pods that were rightly expected to stay the same."""

    def __init__(self, loaded):
        self.loaded, self.karpenter, self.last, self.repeats = loaded, None, (None, None), 0
        simulate(loaded, lambda _: None, observer=self)

    def __call__(self, cluster, event, record):
        self.karpenter = self.karpenter or new_context(Provider(cluster, self.loaded))
        self.karpenter.refresh()
        background, results = background_pods(self.karpenter), provision(self.karpenter)
        claims = [(claim.pods, claim.requirements, claim.types) for claim in results.claims]
        sources, plan = (self.karpenter.version, background), (claims, results.existing, results.failures)
        if sources == self.last[0]:
            assert plan == self.last[1], record
            self.repeats += any(plan)
        self.last = (sources, plan)
