"""Karpenter's decisions to add and to remove nodes, in words."""

from collections.abc import Iterator
from typing import NamedTuple

from sim.analysis.history import StoredRun
from sim.analysis.phrases import an_hour, counted, listed
from sim.model import deletion_reasons
from sim.state import events

_KINDS = ("NodeClaimCreated", "DisruptionStarted", "NodeDeleting")
_COMMANDED = frozenset(deletion_reasons.BY_COMMAND_REASON.values())


class Decision(NamedTuple):
    """One decision by Karpenter to add or remove nodes, in words."""

    seq: int
    at_ms: int
    adds: bool
    text: str


def decisions_of(run: StoredRun, from_ms: int, to_ms: int) -> Iterator[Decision]:
    """A replacement belongs to the command that asked for it, and so do that command's deletions."""
    found = [(record, record.event()) for record in run.records(_KINDS, from_ms=from_ms, to_ms=to_ms)]
    commands = [event for _, event in found if isinstance(event, events.DisruptionStarted)]
    replacements = {name for command in commands for name in command.replacements}
    for record, event in found:
        match event:
            case events.NodeClaimCreated(claim=claim, pods=()) if claim.name not in replacements:
                yield Decision(record.seq, record.at_ms, True, f"A static NodePool launches {claim.name} as a replica.")
            case events.NodeClaimCreated(claim=claim, pods=pods) if claim.name not in replacements:
                text = f"Provisioning launches {claim.name} for {listed(f'pod/{pod}' for pod in pods)}."
                yield Decision(record.seq, record.at_ms, True, text)
            case events.DisruptionStarted():
                yield Decision(record.seq, record.at_ms, bool(event.replacements), _command(event))
            case events.NodeDeleting(node=node, reason=reason) if reason not in _COMMANDED:
                yield Decision(record.seq, record.at_ms, False, f"{node} is deleted as {reason}.")


def _command(event: events.DisruptionStarted) -> str:
    nodes, new = listed(event.nodes), listed(event.replacements)
    act = f"replaces {nodes} with {new}" if new else f"removes {nodes}"
    moving = f", moving {counted(event.pods, 'pod')}" if event.pods else ""
    saving = f", to save {an_hour(event.saving)}" if event.saving > 0 else ""
    return f"Disruption ({event.method}) {act} as {event.reason}{moving}{saving}."
