"""What the readers have to tell the user, so that nothing is ignored in silence."""

import difflib
from collections.abc import Collection, Iterable

_MOST_NAMED = 5


class MessageSet:
    """Sentences in the order first said, each once, with the objects that it is about."""

    def __init__(self) -> None:
        self._subjects: dict[str, dict[str, None]] = {}

    def add(self, sentence: str, subject: str = "") -> None:
        subjects = self._subjects.setdefault(sentence, {})
        if subject:
            subjects[subject] = None

    def lines(self) -> tuple[str, ...]:
        return tuple(f"{said}: {some_of(about)}" if about else said for said, about in self._subjects.items())


class Diagnostics:
    """The warnings, assumptions and unmodelled features that reading the inputs brings up."""

    def __init__(self) -> None:
        self.warnings = MessageSet()
        self.assumptions = MessageSet()
        self.unmodelled = MessageSet()
        self.incomplete = MessageSet()
        """Signs that an input holds only a part of what was asked for. They are shown beside the verdict."""


def some_of(names: Collection[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(list(names)[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of a sentence about an unknown name: the nearest known one, if any is near."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name.lower()[:200], by_lower_case, n=1)
    return f"; did you mean {by_lower_case[nearest[0]]}?" if nearest else ""
