"""A Scenario's `accept`, and `--accept`: the known problems that should not decide a verdict."""

from collections.abc import Iterable

from sim.inputs.diagnostics import suggestion
from sim.inputs.fields import Field
from sim.model.errors import InputError
from sim.model.scenario import FINDING_CODES, Acceptance


def read_acceptances(entries: Iterable[Field]) -> tuple[Acceptance, ...]:
    return tuple(dict.fromkeys(map(_acceptance, entries)))


def _acceptance(entry: Field) -> Acceptance:
    code = entry.only("code", "subject", "reason")["code"].required().choice(FINDING_CODES)
    if "subject" in entry.mapping() and not entry["subject"].filled().strip():
        raise entry["subject"].error("is blank: name an object, or leave the field out to accept every such finding")
    return Acceptance(code, entry["subject"].filled().strip(), entry["reason"].text())


def parse_acceptance(text: str) -> Acceptance:
    """Reads the CODE or CODE:SUBJECT of a command line."""
    code, colon, subject = (part.strip() for part in text.encode(errors="replace").decode().partition(":"))
    if code not in FINDING_CODES:
        raise InputError(f"no finding has this code{suggestion(code, FINDING_CODES)}", f"--accept {code}")
    if colon and not subject:
        raise InputError("name an object after the colon, such as deployment/shop/web", f"--accept {code}:")
    return Acceptance(code, subject)
