"""NodeOverlays that Karpenter ignores."""

from collections.abc import Iterator

from sim.analysis.findings.finding import Cause, Finding, Impact
from sim.cloud.overlays import Rejection
from sim.cloud.provider import Provider


def rejection_cause(name: str, rejection: Rejection) -> Cause:
    text = f"Karpenter ignores all of NodeOverlay {name}, because {rejection.reason}"
    if rejection.rival:
        advice = f"Give NodeOverlays {name} and {rejection.rival} different weights. The heavier one then wins."
        return Cause(
            "overlay-conflict", f"nodeoverlay/{name}", rejection.field, text, advice, {"with": rejection.rival}
        )
    advice = f"Take that out of the {rejection.field} of NodeOverlay {name}."
    return Cause("invalid-overlay", f"nodeoverlay/{name}", rejection.field, text, advice)


def ignored_overlays(provider: Provider) -> Iterator[Finding]:
    for name, rejection in provider.cloud.overlays().rejected.items():
        cause = rejection_cause(name, rejection)
        yield Finding("ignored-overlay", cause.object, Impact.LATENT, cause, f"{cause.text}.", size=1)
