"""The form of an explanation."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from sim.analysis.findings.finding import Cause
from sim.model.plain import Json


@dataclass
class Answer:
    """An explanation of one object: a headline, its root cause if there is one, and titled sections of detail."""

    subject: str
    headline: str
    cause: Cause | None = None
    sections: dict[str, list[str]] = field(default_factory=dict)

    def add(self, title: str, lines: Iterable[str]) -> "Answer":
        if body := list(lines):
            self.sections[title] = body
        return self

    def to_dict(self) -> Json:
        return {
            "subject": self.subject,
            "headline": self.headline,
            **(cause_fields(self.cause) if self.cause else {}),
            "sections": [{"title": title, "lines": lines} for title, lines in self.sections.items()],
        }


def cause_fields(cause: Cause) -> Json:
    return {
        "cause": cause.kind,
        "object": cause.object,
        "field": cause.field,
        "advice": cause.advice,
        "lasting": cause.lasting,
        "evidence": cause.facts,
    }
