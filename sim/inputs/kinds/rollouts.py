"""The strategies of Argo Rollouts."""

from collections.abc import Iterator
from typing import get_args

from sim.inputs.documents import Document, referenced_workload
from sim.inputs.fields import Field
from sim.inputs.kinds.owners import OwnerResolver
from sim.model.rollouts import CanaryStep, Deadlines, RolloutPlan, ScaleDown
from sim.model.units import SECOND
from sim.model.workloads import UpdateStrategy

SCALE_DOWN_DEADLINE = "scale-down-deadline"
PAUSE_REASONS = {"canary": "CanaryPauseStep", "blueGreen": "BlueGreenPause"}

_STEPS = (
    "setWeight",
    "pause",
    "setCanaryScale",
    "analysis",
    "experiment",
    "setHeaderRoute",
    "setMirrorRoute",
    "plugin",
)
_ANALYSES = ("analysis", "prePromotionAnalysis", "postPromotionAnalysis")
_ANALYSES_SUCCEED = "the analyses of Argo Rollouts succeed at once"


def read_rollout_strategy(document: Document, min_ready_ms: int) -> UpdateStrategy:
    canary = document["spec"]["strategy"]["canary"]
    surge, unavailable = (canary[name].count_or_percent("25%") for name in ("maxSurge", "maxUnavailable"))
    return UpdateStrategy("RollingUpdate", surge, unavailable, min_ready_ms)


def read_plan(document: Document, owners: OwnerResolver, start_ms: int) -> RolloutPlan:
    spec, status = document["spec"], document["status"]
    canary, blue_green = spec["strategy"]["canary"], spec["strategy"]["blueGreen"]
    if canary.given and blue_green.given:
        raise spec["strategy"].error("give canary or blueGreen, not both")
    strategy = blue_green if blue_green.given else canary
    _report_unmodelled(document, strategy)
    routed = blue_green.given or canary["trafficRouting"].given
    is_under_way = status["currentPodHash"].text() == owners.revision(document) and not status["abort"].flag()
    progress = status if is_under_way else status.holding(None)
    steps = tuple(_blue_green_steps(blue_green) if blue_green.given else _canary_steps(canary))
    return RolloutPlan(
        steps=steps,
        blue_green=blue_green.given,
        routes_traffic=routed,
        dynamic_stable_scale=routed and canary["dynamicStableScale"].flag(),
        min_pods=canary["minPodsPerReplicaSet"].integer(1),
        scale_down_delay_ms=strategy["scaleDownDelaySeconds"].integer(30) * SECOND,
        referenced=referenced_workload(document),
        scale_down=spec["workloadRef"]["scaleDown"].choice(get_args(ScaleDown), "never"),
        given_stable=status["stableRS"].text(),
        given_step=_blue_green_step(progress, steps) if blue_green.given else _canary_step(progress, steps),
        given_pause_ms=_pause_start(progress).time_ms(start_ms),
        given_deadlines=_deadlines(owners.replica_sets(document), start_ms),
    )


def _pause_start(status: Field) -> Field:
    pauses = (one for one in status["pauseConditions"] if one["reason"].text() in PAUSE_REASONS.values())
    return next(pauses, status.holding(None))["startTime"]


def _was_resumed(status: Field) -> bool:
    """A person ends a pause by removing its condition."""
    return status["controllerPause"].flag() and not status["pauseConditions"]


def _canary_step(status: Field, steps: tuple[CanaryStep, ...]) -> int:
    index = status["currentStepIndex"].integer()
    is_pause = index < len(steps) and steps[index].kind == "pause"
    return index + 1 if is_pause and _was_resumed(status) else index


def _blue_green_step(status: Field, steps: tuple[CanaryStep, ...]) -> int:
    """Argo counts no steps for blue-green, so only an export has an index."""
    active = status["blueGreen"]["activeSelector"].text()
    is_active = bool(active) and active == status["currentPodHash"].text()
    if is_active or status["blueGreen"]["scaleUpPreviewCheckPoint"].flag() or _was_resumed(status):
        return len(steps)
    return 1 if _pause_start(status) else status["currentStepIndex"].integer()


def _deadlines(replica_sets: dict[str, Document], start_ms: int) -> Deadlines:
    times = {name: one.annotation(SCALE_DOWN_DEADLINE).time_ms(start_ms) for name, one in replica_sets.items()}
    return tuple((name, at_ms) for name, at_ms in times.items() if at_ms is not None)


def _report_unmodelled(document: Document, strategy: Field) -> None:
    if document["spec"]["paused"].flag():
        document.unmodelled("a paused rollout (it goes on)")
    if document["status"]["abort"].flag():
        document.unmodelled("an aborted Rollout (it is tried again)")
    if strategy["antiAffinity"].given:
        document.unmodelled("a Rollout's antiAffinity between its revisions")
    if any(place[name].given for place in (strategy, *strategy["steps"]) for name in _ANALYSES):
        document.notes.assumptions.add(_ANALYSES_SUCCEED, document.key)


def _blue_green_steps(strategy: Field) -> Iterator[CanaryStep]:
    """The preview starts, then waits for its promotion, and then grows to the full count before it gets traffic."""
    preview = strategy["previewReplicaCount"]
    yield CanaryStep("canaryReplicas", preview.integer()) if preview.given else CanaryStep("canaryWeight", 100)
    if not strategy["autoPromotionEnabled"].flag(True):
        yield CanaryStep("pause")
    elif seconds := strategy["autoPromotionSeconds"].integer():
        yield CanaryStep("pause", seconds * SECOND)


def _canary_steps(canary: Field) -> Iterator[CanaryStep]:
    total = canary["trafficRouting"]["maxTrafficWeight"].integer(100, least=1)
    for step in canary["steps"]:
        if len(step.only(*_STEPS).mapping()) != 1:
            raise step.error(f"a step has exactly one of {', '.join(_STEPS)}")
        if step["setWeight"].given:
            yield CanaryStep("setWeight", _percent(step["setWeight"], total))
        elif "pause" in step.mapping():
            yield CanaryStep("pause", _pause_ms(step["pause"].only("duration")["duration"]))
        elif step["setCanaryScale"].given:
            if not canary["trafficRouting"].given:
                raise step["setCanaryScale"].error("needs trafficRouting")
            yield _canary_scale(step["setCanaryScale"], total)
        elif step["experiment"].given:
            step.unmodelled("the pods of a Rollout's experiment")
            yield CanaryStep("pause", step["experiment"]["duration"].duration_ms())
        else:
            yield CanaryStep("other")


def _percent(weight: Field, total: int) -> int:
    """The weight as a percentage of the total, rounded up."""
    return -(-weight.integer(most=total) * 100 // total)


def _pause_ms(duration: Field) -> int | None:
    """A bare number is seconds."""
    if not duration.given:
        return None
    return (duration.holding(f"{duration.value}s") if str(duration.value).isdigit() else duration).duration_ms()


def _canary_scale(scale: Field, total: int) -> CanaryStep:
    if scale["matchTrafficWeight"].flag():
        return CanaryStep("matchTrafficWeight")
    if scale["replicas"].given:
        return CanaryStep("canaryReplicas", scale["replicas"].integer())
    return CanaryStep("canaryWeight", _percent(scale["weight"].required(), total))
