"""The errors that bad input raises."""


class InputError(Exception):
    """Something the user gave cannot be used. Names the file, the line and the cause, where known."""

    def __init__(self, cause: str, file: str | None = None, line: int | None = None) -> None:
        super().__init__(cause, file, line)
        self.cause = cause
        self.file = file
        self.line = line

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part is not None)
        return f"{place}: {self.cause}" if place else self.cause


class LimitError(InputError):
    """A run grew past a limit. What it had simulated is sound, and is kept."""
