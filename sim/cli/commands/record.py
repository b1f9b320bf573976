"""karpsim record"""

import dataclasses
import importlib.util
import signal
from pathlib import Path
from typing import Annotated

import typer

from sim.analysis.phrases import counted
from sim.cli import options, output
from sim.model.errors import InputError
from sim.model.units import SECOND


def command(
    out: Annotated[Path, typer.Option("-o", "--output", metavar="OUT", help="The folder to write.")],
    duration: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="How long to record. 0s writes only a dump. The default is until Ctrl-C."),
    ] = None,
    kubeconfig: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The kubeconfig to use. The default is KUBECONFIG, or ~/.kube/config."),
    ] = None,
    context: Annotated[
        str | None, typer.Option(metavar="NAME", help="The kubeconfig context. The default is the current one.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Record a live cluster's objects and their changes, without secrets."""
    duration_ms = options.time_ms(duration, "--duration")
    if importlib.util.find_spec("lightkube") is None:
        raise InputError("record needs the extra `record`: pip install lightkube")
    from sim.live.api import Api
    from sim.live.recorder import ClusterRecorder

    recorder = ClusterRecorder(Api(kubeconfig, context), out, lambda warning: output.warn([warning]))

    def on_dumped() -> None:
        for stopping in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stopping, lambda *_: recorder.stop.set())
        output.remark(f"Dumped {counted(recorder.recorded.objects, 'object')}. Recording; Ctrl-C ends it.")

    recorder.run(None if duration_ms is None else duration_ms / SECOND, on_dumped)
    found = recorder.recorded
    if json:
        output.say_json({"folder": str(out), **dataclasses.asdict(found)})
    else:
        counts = f"{counted(found.objects, 'object')} and {counted(found.events, 'event')}"
        output.say([f"Wrote {counts}. Replay them with: karpsim run {out}"])
