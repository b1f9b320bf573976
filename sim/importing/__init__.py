"""`karpsim import`: other people's files, rewritten as karpsim's own."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from sim.importing import catalogs, traces
from sim.importing.outputs import Imported
from sim.inputs.diagnostics import Diagnostics
from sim.inputs.files.sources import exists
from sim.inputs.files.streams import Stream
from sim.inputs.folders import files_at
from sim.model.errors import InputError

__all__ = ["Imported", "import_files"]


def import_files(paths: Sequence[Path], out: Path | None, options: Mapping[str, str]) -> Imported:
    """Instance types, and what is given with them, make an InstanceCatalog. Recordings make a Scenario."""
    notes = Diagnostics()
    files = [file for path in paths for file in files_at(path)]
    streams = [Stream(file, notes) for file in files]
    if out and exists(out) and any(exists(file) and file.samefile(out) for file in files):
        raise InputError("is one of the files to import: choose another name", str(out))
    try:
        if not any(map(catalogs.recognises, streams)):
            return traces.import_traces(streams, out, options)
        if options:
            raise InputError("--set is for traces, and these files make an InstanceCatalog")
        return catalogs.import_catalog(streams, out)
    except RecursionError:
        raise InputError("the input nests too deeply to be read") from None
