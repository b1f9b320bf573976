"""Lists the files of a folder. Whatever could hide an input is followed or refused, and never passed over."""

from collections.abc import Iterator
from pathlib import Path

from sim.inputs.files.sources import STDIN
from sim.inputs.files.streams import SUFFIXES
from sim.model.errors import InputError

TEMPLATE_SUFFIXES = (
    *(".tpl", ".tmpl", ".tftpl", ".gotmpl", ".template"),
    *(".j2", ".jinja", ".jinja2", ".erb", ".mustache", ".envsubst", ".in"),
)
_ARCHIVE = ".tar.gz"


def files_at(path: Path) -> list[Path]:
    """The file itself, or the data files in the folder."""
    return files_in(path) if str(path) != STDIN and path.is_dir() else [path]


def files_in(folder: Path, also: tuple[str, ...] = ()) -> list[Path]:
    """The data files beneath a folder, in order of path. `also` has more suffixes or names, in lower case."""
    wanted = (file for file in _walk(folder, {folder.resolve()}) if file.name.lower().endswith(SUFFIXES + also))
    files: dict[Path, Path] = {}
    for file in (file for file in wanted if not file.name.lower().endswith(_ARCHIVE)):
        if not file.is_file():
            raise InputError("is not a regular file: remove it, or give it as an input of its own", str(file))
        files.setdefault(file.resolve(), file)  # a file that a link also leads to is read once
    if not files:
        raise InputError("the folder has no YAML, JSON or CSV file", str(folder))
    return list(files.values())


def _walk(folder: Path, visited: set[Path]) -> Iterator[Path]:
    for entry, is_folder in _entries(folder):
        if not is_folder:
            yield entry
            continue
        target = entry.resolve()
        leads_upwards = folder.resolve().is_relative_to(target)
        if target not in visited and not leads_upwards:
            visited.add(target)
            yield from _walk(entry, visited)


def _entries(folder: Path) -> list[tuple[Path, bool]]:
    """Each entry that is not hidden, and whether it is a folder."""
    try:
        entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
        for entry in entries:
            if entry.is_symlink() and not entry.exists():
                cause = f"is a link to {entry.readlink()}, which does not exist: repair the link or remove it"
                raise InputError(cause, str(entry))
        return [(entry, entry.is_dir()) for entry in entries]
    except OSError as error:
        cause = f"cannot be read ({error.strerror}): change its permissions, or name the other inputs one by one"
        raise InputError(cause, str(error.filename or folder)) from None
