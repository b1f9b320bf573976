"""The two scenarios that `check` compares: the same cluster without and with a change."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from msgspec.structs import replace

from sim import inputs
from sim.experiments.check.edits import Edit, object_edits, setting_edits
from sim.experiments.check.pruning import Prune, after_deleting, deleted_and_kept, model_keys, shaping_others
from sim.model.errors import InputError
from sim.model.plain import Json
from sim.model.scenario import Acceptance, KarpenterSettings, Scenario
from sim.model.timeline import AnyAction, AnyObject, Apply, Delete
from sim.model.units import MINUTE, SECOND
from sim.model.values import Value, encode
from sim.model.workloads import Workload
from sim.runner import summary_of

V = TypeVar("V", bound=Value)


@dataclass(frozen=True)
class CheckScenarios:
    """The scenarios to compare, and what the change does at `at_ms` to tell them apart."""

    base: Scenario
    changed: Scenario
    original: Scenario
    """The base as it was given, with its own duration."""
    configured: Scenario
    """The cluster with the change in place from the start, which is what `lint` reads."""
    at_ms: int
    applied: list[str]
    deleted: list[str]
    kept: list[str]
    """The keys of the base's manifests that stay although the change lacks them."""
    edits: list[Edit]

    @property
    def is_upgrade(self) -> bool:
        return _is_upgrade(self.base.karpenter, self.configured.karpenter)


def _is_upgrade(old: KarpenterSettings, new: KarpenterSettings) -> bool:
    return (old.version, old.behavior) != (new.version, new.behavior)


def pair_of(
    base: Sequence[inputs.Input],
    change: Sequence[inputs.Input],
    *,
    prune: Prune = "nothing",
    duration_ms: int | None = None,
    set: Mapping[str, Any] | None = None,
    change_set: Mapping[str, Any] | None = None,
    var: Mapping[str, Any] | None = None,
    accept: tuple[Acceptance, ...] = (),
) -> CheckScenarios:
    """A dump takes the change at once. Manifests first run to a verdict, so that there are nodes to change."""
    if "seed" in (change_set or {}):
        raise InputError("both sides meet the same seeds; give the first with --seed", "--change-set seed")
    with inputs.rereadable():
        before, old = inputs.load_with_manifests(*base, set=set, var=var)
        deleted, kept = deleted_and_kept(old, inputs.manifests_in(*change, var=var), prune)
        settings = {**(set or {}), **(change_set or {})}
        after, new = inputs.load_with_manifests(*base, *change, set=settings, var=var, without=shaping_others(deleted))
    gone = model_keys(deleted) & {found.key for found in after.initial.objects}
    after = _with_objects(after, (after_deleting(gone, found) for found in after.initial.objects))
    before, after = _comparable(before, after.accepting(accept))
    applied = _not_among(after.initial.objects, before.initial.objects)
    keys = [found.key for found in applied]
    edits = [*setting_edits(before, after), *object_edits(old, new, _altered(before.initial, after.initial))]
    at_ms = 0 if before.initial.nodes else minute_after(summary_of(before))
    sides = _sides(before, after, Apply(at_ms, tuple(applied)), gone, duration_ms)
    return CheckScenarios(*sides, before, _without(gone, after), at_ms, keys, deleted, kept, edits)


def _altered(before: Apply, after: Apply) -> set[str]:
    """The keys of what the model reads differently. A CSINode is read into its Node."""
    objects = _not_among(map(_own_part, after.objects), map(_own_part, before.objects))
    return {
        *(found.key for found in objects),
        *(f"pod/{pod.key}" for pod in _not_among(after.pods, before.pods)),
        *(f"nodeclaim/{claim.name}" for claim in _not_among(after.claims, before.claims)),
        *(f"{kind}/{node.name}" for node in _not_among(after.nodes, before.nodes) for kind in ("node", "csinode")),
    }


def _own_part(found: AnyObject) -> AnyObject:
    """An edit to an HPA or a ScaledObject is no edit to the workload that it scales."""
    if isinstance(found, Workload) and found.autoscaler and found.autoscaler.key != found.key:
        return replace(found, autoscaler=None)
    return found


def minute_after(summary: Json) -> int:
    """The first whole minute after the run has ended, in milliseconds."""
    end_ms: int = round(summary["simulatedSeconds"] * SECOND)
    return (end_ms // MINUTE + 1) * MINUTE


def with_actions(scenario: Scenario, actions: Iterable[AnyAction]) -> Scenario:
    return replace(scenario, timeline=tuple(sorted([*scenario.timeline, *actions], key=lambda action: action.at_ms)))


def _comparable(before: Scenario, after: Scenario) -> tuple[Scenario, Scenario]:
    """Both get the same seed, calendar and accepted problems, and the zones that either has inferred from its pools."""
    zones = tuple(dict.fromkeys([*before.cloud.zones, *after.cloud.zones]))

    def aligned(scenario: Scenario, role: str) -> Scenario:
        shared = replace(scenario, seed=before.seed, start_ms=before.start_ms, accept=after.accept, expect=())
        return replace(shared, name=f"{scenario.name}-{role}", cloud=replace(scenario.cloud, zones=zones))

    return aligned(before, "base"), aligned(after, "changed")


def _sides(
    before: Scenario, after: Scenario, change: Apply, gone: Collection[str], duration_ms: int | None
) -> tuple[Scenario, Scenario]:
    at_ms, end_ms = change.at_ms, after.duration_ms
    if at_ms:
        after = _taking_later(before, after, change)
        before = with_actions(before, [Apply(at_ms)])  # This changes nothing, but makes the base last as long.
        end_ms = None  # The change comes after the Scenario's own duration.
    if duration_ms is not None:
        end_ms = at_ms + duration_ms
    after = with_actions(after, (Delete(at_ms, key) for key in sorted(gone)))
    return replace(before, duration_ms=end_ms), replace(after, duration_ms=end_ms)


def _taking_later(before: Scenario, after: Scenario, change: Apply) -> Scenario:
    """The base's past, then the change, then whatever the change adds to the timeline."""
    old = {found.key: found for found in before.initial.objects}
    had = {pod.key for pod in before.initial.pods}
    objects = tuple(_keeping_scale(old.get(found.key), found) for found in change.objects)
    change = replace(change, objects=objects, pods=tuple(pod for pod in after.initial.pods if pod.key not in had))
    added = [replace(one, at_ms=one.at_ms + change.at_ms) for one in _not_among(after.timeline, before.timeline)]
    past = replace(after, initial=before.initial, timeline=before.timeline, shapes=(*before.shapes, *after.shapes))
    if _is_upgrade(before.karpenter, after.karpenter):
        upgrade = before.karpenter_settings[-1].upgrade_to(after.karpenter, change.at_ms)
        past = with_actions(replace(past, karpenter=before.karpenter), [upgrade])
    return with_actions(past, [change, *added])


def _keeping_scale(old: AnyObject | None, new: AnyObject) -> AnyObject:
    """A change that leaves `replicas` alone does not undo what the timeline has scaled by then."""
    if isinstance(old, Workload) and isinstance(new, Workload) and not new.batch and old.replicas == new.replicas:
        return replace(new, replicas=None)
    return new


def _without(keys: Collection[str], scenario: Scenario) -> Scenario:
    pods = tuple(pod for pod in scenario.initial.pods if pod.owner not in keys)
    scenario = replace(scenario, initial=replace(scenario.initial, pods=pods))
    return _with_objects(scenario, (found for found in scenario.initial.objects if found.key not in keys))


def _with_objects(scenario: Scenario, objects: Iterable[AnyObject]) -> Scenario:
    return replace(scenario, initial=replace(scenario.initial, objects=tuple(objects)))


def _not_among(values: Iterable[V], others: Iterable[V]) -> list[V]:
    had = set(map(encode, others))
    return [value for value in values if encode(value) not in had]
