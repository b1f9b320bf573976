"""The scheduler's queue before 1.4, and its host ports before 1.13."""

from sim.karpenter.scheduling.context import SchedulingContext
from sim.karpenter.scheduling.input import SchedulingInput
from sim.karpenter.scheduling.node_claim import ClaimUpdate, InflightNodeClaim
from sim.karpenter.scheduling.node_claim_template import NodeClaimTemplate
from sim.karpenter.scheduling.pod_constraints import PodConstraints
from sim.karpenter.scheduling.pod_data import PodData
from sim.karpenter.scheduling.pruner import Pruner, StopRule
from sim.karpenter.scheduling.queue import PodQueue
from sim.karpenter.scheduling.refusals import PORT_TAKEN, USES_DEVICE_CLAIMS, Refusal, Refusals
from sim.karpenter.scheduling.results import SchedulingResults
from sim.karpenter.scheduling.scheduler import Scheduler
from sim.karpenter.scheduling.topology import NewTopology
from sim.model.pods import HostPort
from sim.state.records import LivePod


class EarlierScheduler(Scheduler):
    """One solve, with each of the two rules as the behavior settings have it."""

    def __init__(
        self,
        context: SchedulingContext,
        given: SchedulingInput,
        pruner: Pruner,
        stop_rule: StopRule,
        new_topology: NewTopology,
    ) -> None:
        self._behavior = context.cluster.behavior
        self._ports_of_pool: dict[NodeClaimTemplate, list[HostPort]] = {}
        super().__init__(context, given, pruner, stop_rule, new_topology)

    def solve(self) -> SchedulingResults:
        """Before 1.4, a pod that fails drops one preference for good, and waits behind all the smaller pods."""
        if self._behavior.relaxes_in_one_visit:
            return super().solve()
        queue, failures, relaxed = PodQueue(self.given.pods), dict[LivePod, Refusals](), dict[LivePod, PodData]()
        while queue.can_progress() and not self.stop_rule.is_met:
            if self.clock.expired:
                return self._results(failures, untried=len(queue))
            pod = queue.pop()
            data = relaxed.get(pod) or self.context.pod_data[pod.shape]
            if not (refusals := self._try_once(pod, data)):
                failures.pop(pod, None)
                continue
            failures[pod] = refusals
            queue.push(pod)
            if data.relaxed and refusals[-1].kind not in ("reservation", "devices"):
                relaxed[pod] = data.relaxed
                self._constraints_of(pod, data.relaxed)  # its new topology groups count the placements from now on
                queue.note_progress()
        return self._results(failures)

    def _try_once(self, pod: LivePod, data: PodData) -> Refusals:
        if pod.shape.claims_devices:
            return (USES_DEVICE_CLAIMS,)
        constraints = self._constraints_of(pod, data)
        refusals = self._add(pod, constraints, self._nodes_open_to(pod))
        is_last_attempt = refusals and not data.relaxed and refusals[-1].kind != "reservation"
        return () if is_last_attempt and self._add_in_another_tied_domain(pod, constraints) else refusals

    def _add_to_new_claim_of(
        self, template: NodeClaimTemplate, pod: LivePod, constraints: PodConstraints
    ) -> Refusal | None:
        taken = self._ports_of_pool.get(template)
        if taken and any(port.clashes(other) for port in constraints.data.ports for other in taken):
            return PORT_TAKEN
        return super()._add_to_new_claim_of(template, pod, constraints)

    def _add_to_claim(
        self, pod: LivePod, constraints: PodConstraints, claim: InflightNodeClaim, update: ClaimUpdate
    ) -> None:
        """From 1.4 to 1.12, all the NodeClaims of a NodePool shared one record of the host ports in use."""
        super()._add_to_claim(pod, constraints, claim, update)
        if not self._behavior.claims_have_own_ports:
            claim.ports = shared = self._ports_of_pool.setdefault(claim.template, [])
            shared.extend(constraints.data.ports)
