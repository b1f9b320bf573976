"""What the API server adds to the objects that the model reads into others, so that a manifest equals its dump."""

from collections.abc import Callable

from sim.model.autoscalers import SCALE_DOWN, SCALE_UP, ScalingRules
from sim.model.plain import Json
from sim.model.units import SECOND


def with_server_defaults(kind: str, old: Json, new: Json) -> tuple[Json, Json]:
    """A `behavior` that only one side has stays as it is written, since an HPA without one follows another rule."""
    if fill := _FILLERS.get(kind):
        old, new = fill(old), fill(new)
    if kind == "hpa" and "behavior" in old["spec"] and "behavior" in new["spec"]:
        return _with_whole_behavior(old), _with_whole_behavior(new)
    return old, new


def _filled(stated: Json | None, defaults: Json) -> Json:
    return defaults | {name: value for name, value in (stated or {}).items() if value not in (None, [], {})}


def _hpa(manifest: Json) -> Json:
    """In the form of autoscaling/v2, which a dump has whatever the manifest's version."""
    spec = _filled(manifest.get("spec"), {"minReplicas": 1})
    target = {"type": "Utilization", "averageUtilization": spec.pop("targetCPUUtilizationPercentage", 80)}
    spec.setdefault("metrics", [{"type": "Resource", "resource": {"name": "cpu", "target": target}}])
    return manifest | {"spec": spec}


def _with_whole_behavior(hpa: Json) -> Json:
    usual = {"scaleUp": SCALE_UP, "scaleDown": SCALE_DOWN}
    behavior = {name: _filled(hpa["spec"]["behavior"].get(name), _rules(rules)) for name, rules in usual.items()}
    return hpa | {"spec": hpa["spec"] | {"behavior": behavior}}


def _rules(rules: ScalingRules) -> Json:
    policies = [{"type": p.unit, "value": p.value, "periodSeconds": p.period_ms // SECOND} for p in rules.policies]
    return {"stabilizationWindowSeconds": rules.window_ms // SECOND, "selectPolicy": rules.select, "policies": policies}


def _limit_range(manifest: Json) -> Json:
    items = (manifest.get("spec") or {}).get("limits") or []
    return manifest | {"spec": {"limits": [_limits(one) if one.get("type") == "Container" else one for one in items]}}


def _limits(item: Json) -> Json:
    default = _filled(item.get("default"), item.get("max") or {})
    request = _filled(item.get("defaultRequest"), _filled(default, item.get("min") or {}))
    return item | {"default": default, "defaultRequest": request}


def _priority_class(manifest: Json) -> Json:
    return _filled(manifest, {"globalDefault": False, "preemptionPolicy": "PreemptLowerPriority"})


def _pod_template(manifest: Json) -> Json:
    """Only the default whose value an edit would show. The others are passed over as those of any dump are."""
    template = manifest.get("template") or {}
    spec = _filled(template.get("spec"), {"terminationGracePeriodSeconds": 30})
    return manifest | {"template": template | {"spec": spec}}


_FILLERS: dict[str, Callable[[Json], Json]] = {
    "hpa": _hpa,
    "limitrange": _limit_range,
    "priorityclass": _priority_class,
    "podtemplate": _pod_template,
}
