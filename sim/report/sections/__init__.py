"""The report of stored runs, with one file for each section."""

from collections.abc import Callable, Iterator, Sequence

from sim.analysis.history import StoredRun
from sim.analysis.phrases import listed
from sim.model.errors import InputError
from sim.report.page import Block, Page, Section
from sim.report.runs import DrawnRuns
from sim.report.sections import (
    constraints,
    cost,
    drift,
    findings,
    incidents,
    lifetimes,
    load,
    lookups,
    loop,
    nodes,
    overview,
    pods,
    provenance,
    verdict,
    workloads,
)

_SECTIONS: dict[str, Callable[[DrawnRuns], Iterator[Block]]] = {
    "More findings": findings.blocks,
    "Incidents": incidents.blocks,
    "The loop": loop.blocks,
    "Overview": overview.blocks,
    "Load": load.blocks,
    "Pods": pods.blocks,
    "Nodes": nodes.blocks,
    "Cost": cost.blocks,
    "Topology constraints": constraints.blocks,
    "Drift": drift.blocks,
    "Node lifetimes": lifetimes.blocks,
    "Workloads": workloads.blocks,
    "Lookup cost": lookups.blocks,
    "Assumptions": provenance.blocks,
}
"""A section with nothing to say is left out."""


def page_of(stored: Sequence[StoredRun]) -> Page:
    if not stored:
        raise InputError("a report needs at least one run")
    runs = DrawnRuns(stored)
    sections = [Section(title, list(blocks(runs))) for title, blocks in _SECTIONS.items()]
    title = listed(runs.stored, joint="against" if len(stored) == 2 else "and")
    return Page(title, list(verdict.blocks(runs)), [section for section in sections if section.blocks])
