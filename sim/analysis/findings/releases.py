"""What the input uses that its release of Karpenter lacks."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from sim.analysis.cluster_view import ClusterView, owner_of
from sim.analysis.findings.finding import Cause, Finding, Impact, pod_annotations, pod_spec
from sim.analysis.phrases import called, listed
from sim.model.behavior import LABEL_SETTINGS
from sim.model.pods import PodShape
from sim.model.releases import CHANGE_OF, Release
from sim.model.scenario import Unsupported
from sim.model.units import FOREVER

CODE = "not-in-release"


class _PodField(NamedTuple):
    """A field of pods that Karpenter reads only under a behavior setting."""

    setting: str
    what: str
    path: Callable[[str], str]
    is_used: Callable[[PodShape], bool]
    effect: str


def _label_field(label: str, setting: str) -> _PodField:
    def is_used(shape: PodShape) -> bool:
        terms = (*shape.node_rule.terms, *shape.preferred_nodes)
        return label in shape.node_rule.labels or any(one.key == label for term in terms for one in term.expressions)

    effect = "it gives no node that label, and launches none for a pod whose required terms name it"
    return _PodField(setting, f"the label {label}", pod_spec, is_used, effect)


_POD_FIELDS = (
    *(_label_field(label, setting) for label, setting in LABEL_SETTINGS.items()),
    _PodField(
        "reads_spread_policies",
        "a spread's matchLabelKeys, nodeTaintsPolicy or nodeAffinityPolicy",
        lambda owner: f"{pod_spec(owner)}.topologySpreadConstraints",
        lambda shape: any(one.match_label_keys or one.honor_taints or not one.honor_affinity for one in shape.spreads),
        "it counts the spread otherwise than kube-scheduler does",
    ),
    _PodField(
        "counts_pod_level_resources",
        "pod-level resources",
        lambda owner: f"{pod_spec(owner)}.resources",
        lambda shape: bool(shape.pod_level_requests),
        "it may launch nodes that are too small for the pods",
    ),
    _PodField(
        "reads_do_not_disrupt_durations",
        "a duration in karpenter.sh/do-not-disrupt",
        pod_annotations,
        lambda shape: 0 < shape.protected_ms < FOREVER,
        "the pods are not protected at all",
    ),
)


def not_in_release(view: ClusterView) -> Iterator[Finding]:
    """What a later upgrade on the timeline has brought is no longer reported."""
    release = Release.of(view.karpenter.settings.version)
    yield from (_of_input(one) for one in view.scenario.unsupported if not release.has(one.since))
    for field in _POD_FIELDS:
        if not getattr(view.cluster.behavior, field.setting):
            yield from _of_pods(view, field)


def _of_input(one: Unsupported) -> Finding:
    lack = f"Karpenter {one.version} does not have {one.what}"
    if one.rejected:
        text = f"{lack}, so the API server refuses {called(one.object)}"
        impact = Impact.REFUSED_POOL if one.object.startswith(("nodepool/", "ec2nodeclass/")) else Impact.PENDING
    else:
        where = "" if one.object == "scenario" else f" in {called(one.object)}"
        text, impact = f"{lack}, so it has no effect{where}", Impact.LATENT
    advice = f"Upgrade Karpenter to {one.since} or later, or do without it."
    cause = Cause(CODE, one.object, one.field, text, advice, {"fixedIn": one.since, "lack": one.what})
    return Finding(CODE, one.object, impact, cause, f"{text}.", size=1)


def _of_pods(view: ClusterView, field: _PodField) -> Iterator[Finding]:
    pods_of = defaultdict[PodShape, set[str]](set)
    for pod in view.cluster.pods.values():
        pods_of[pod.shape].add(owner_of(pod))
    for daemon_set in view.cluster.daemon_sets.values():  # one that selects a missing label has no pod
        if daemon_set.spec:
            pods_of[daemon_set.spec.template].add(daemon_set.spec.key)
    owners = sorted({owner for shape, some in pods_of.items() if field.is_used(shape) for owner in some})
    if owners:
        change = CHANGE_OF[field.setting]
        whose, version = listed(map(called, owners)), view.karpenter.settings.version
        text = f"Karpenter {version} does not read {field.what}, as in {whose}, so {field.effect}"
        advice = f"Upgrade Karpenter to {change.first_release} or later, or do without it."
        facts = {"fixedIn": change.first_release, "commit": change.url, "lack": field.what}
        cause = Cause(CODE, owners[0], field.path(owners[0]), text, advice, facts)
        yield Finding(CODE, owners[0], Impact.RISK, cause, f"{text}.", len(owners), affected=tuple(owners))
