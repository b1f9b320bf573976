"""The arithmetic of the Argo Rollouts controller."""

from fractions import Fraction
from typing import NamedTuple

from sim.kube.deployments import Sizes, is_available, surge_and_unavailable
from sim.model.rollouts import RolloutPlan
from sim.model.units import share_of
from sim.model.workloads import UpdateStrategy
from sim.state.records import Revision, WorkloadState


class Split(NamedTuple):
    """The replicas of the new revision, and of the stable one."""

    new: int
    stable: int


def weight_at(plan: RolloutPlan, step: int) -> int:
    """The percentage of the traffic that the new revision should get at this step."""
    if step >= len(plan.steps):
        return 100
    return next((one.value or 0 for one in reversed(plan.steps[: step + 1]) if one.kind == "setWeight"), 0)


def split_by_weight(replicas: int, weight: int, may_surge: bool) -> Split:
    """Without a router, the pods themselves are the weights, so this takes the counts that come nearest to it.

    Both revisions keep a pod if they can, for which there may be one pod more than `replicas`.
    """
    if not replicas or weight in (0, 100):
        return Split(replicas * weight // 100, replicas - replicas * weight // 100)
    totals = (replicas, replicas + 1) if may_surge else (replicas,)
    options = [
        Split(new, total - new) for total in totals for new in (-(-total * weight // 100), total * weight // 100)
    ]
    shared = [option for option in options if option.new and option.stable]
    return min(shared or options, key=lambda option: abs(Fraction(100 * option.new, sum(option)) - weight))


def routed_split(plan: RolloutPlan, step: int, replicas: int, new_available: int) -> Split:
    """With a router, the stable revision keeps its pods, or gives up only those whose traffic has already moved."""
    weight = weight_at(plan, step)
    new = _routed_canary(plan, step, replicas)
    if not plan.dynamic_stable_scale:
        return Split(new, replicas)
    moved = weight if new_available >= new else min(weight, weight_at(plan, step - 1) if step else 0)
    return Split(new, _share(plan, 100 - moved, replicas))


def _routed_canary(plan: RolloutPlan, step: int, replicas: int) -> int:
    taken = plan.steps[: step + 1] if step < len(plan.steps) else ()
    for one in reversed(taken):
        if one.kind == "canaryReplicas":
            return one.value or 0
        if one.kind == "canaryWeight":
            return _share(plan, one.value or 0, replicas)
        if one.kind == "matchTrafficWeight":
            break
    weight = weight_at(plan, step)
    return replicas if weight == 100 else _share(plan, weight, replicas)


def _share(plan: RolloutPlan, weight: int, replicas: int) -> int:
    count = share_of(f"{weight}%", replicas, round_up=True)
    return count and max(count, plan.min_pods)


def available(revision: Revision, strategy: UpdateStrategy, now_ms: int) -> int:
    return min(revision.replicas, sum(is_available(pod, strategy, now_ms) for pod in revision.pods.values()))


def next_sizes(rollout: WorkloadState, wanted: Sizes, strategy: UpdateStrategy, now_ms: int) -> Sizes:
    """One step towards the wanted sizes, within maxSurge and maxUnavailable. Other revisions go to 0, and go first."""
    surge, unavailable = surge_and_unavailable(strategy, rollout.replicas)
    targets = {revision: 0 for revision in rollout.revisions.values() if revision not in wanted} | wanted
    if not any(revision.replicas for revision in targets if revision.name != rollout.revision) and len(wanted) == 1:
        return {revision: size for revision, size in wanted.items() if size != revision.replicas}
    room = rollout.replicas + surge - sum(revision.replicas for revision in targets)
    for revision, target in targets.items():
        if room > 0 and revision.replicas < target:
            return {revision: min(target, revision.replicas + room)}
    serving = {revision: available(revision, strategy, now_ms) for revision in targets}
    spare = max(0, sum(serving.values()) - (rollout.replicas - unavailable))
    for revision, target in targets.items():
        if (size := max(target, serving[revision] - spare)) < revision.replicas:
            return {revision: size}
    return {}
