"""Karpenter first treats a pod's preferences as requirements, and then drops them one at a time until the pod fits."""

from msgspec.structs import replace

from sim.model.pods import PodShape
from sim.model.taints import PREFER_NO_SCHEDULE, Toleration

ANY_PREFER_NO_SCHEDULE = Toleration(operator="Exists", effect=PREFER_NO_SCHEDULE)


def relax(shape: PodShape, *, pools_have_soft_taints: bool) -> PodShape | None:
    """The shape after the first step that applies to it, or None if nothing is left to drop."""
    return (
        _drop_required_node_term(shape)
        or _drop_preferred_pod_term(shape)
        or _drop_preferred_node_term(shape)
        or _drop_soft_spread(shape)
        or (_tolerate_soft_taints(shape) if pools_have_soft_taints else None)
    )


def without_preferences(shape: PodShape) -> PodShape:
    """The shape as Karpenter reads it under `preferencePolicy: Ignore`."""
    return replace(
        shape,
        preferred_nodes=(),
        spreads=tuple(spread for spread in shape.spreads if spread.hard),
        pod_terms=tuple(term for term in shape.pod_terms if not term.weight),
    )


def _drop_required_node_term(shape: PodShape) -> PodShape | None:
    """Required terms are alternatives, and only the first is tried. The last one is never dropped."""
    terms = shape.node_rule.terms
    return replace(shape, node_rule=replace(shape.node_rule, terms=terms[1:])) if len(terms) > 1 else None


def _drop_preferred_pod_term(shape: PodShape) -> PodShape | None:
    """Affinities go before anti-affinities, and of each the heaviest goes first."""
    preferred = [term for term in shape.pod_terms if term.weight]
    if not preferred:
        return None
    terms = list(shape.pod_terms)
    terms.remove(min(preferred, key=lambda term: (term.anti, -term.weight)))
    return replace(shape, pod_terms=tuple(terms))


def _drop_preferred_node_term(shape: PodShape) -> PodShape | None:
    if not shape.preferred_nodes:
        return None
    heaviest_first = sorted(shape.preferred_nodes, key=lambda term: -term.weight)
    return replace(shape, preferred_nodes=tuple(heaviest_first[1:]))


def _drop_soft_spread(shape: PodShape) -> PodShape | None:
    """Karpenter fills the gap with the last spread, which decides the one that is dropped next."""
    soft = next((index for index, spread in enumerate(shape.spreads) if not spread.hard), None)
    if soft is None:
        return None
    spreads = list(shape.spreads)
    spreads[soft] = spreads[-1]
    return replace(shape, spreads=tuple(spreads[:-1]))


def _tolerate_soft_taints(shape: PodShape) -> PodShape | None:
    if ANY_PREFER_NO_SCHEDULE in shape.tolerations:
        return None
    return replace(shape, tolerations=(*shape.tolerations, ANY_PREFER_NO_SCHEDULE))
