"""karpsim verify"""

from typing import Annotated

import typer

import sim
from sim.analysis.phrases import counted
from sim.cli import options, output
from sim.cli.statuses import FAILED


def command(
    run: options.Run = None,
    rerun: Annotated[bool, typer.Option("--rerun", help="Also simulate again from the stored inputs.")] = False,
    db: options.Db = options.DEFAULT_DB,
    json: options.Json = False,
) -> None:
    """Check that a stored run is intact and breaks no scheduling rule."""
    from sim.analysis.audit.verify import verify

    found = verify(sim.open(db).run(run), rerun=rerun)
    title = f"Run {found.run} ({found.status}, {counted(found.events, 'event')})"
    if json:
        output.say_json(found.to_dict())
    elif found.ok:
        output.say([output.Styled(f"OK: {title}", "green"), *output.bullets(found.checked), f"Digest {found.digest}"])
    elif found.model_changed:
        advice = "The stored run is intact. For today's answer, run its inputs again."
        output.say([output.Styled(f"MODEL CHANGED: {title}", "yellow"), *output.bullets(found.problems), advice])
    else:
        output.say([output.Styled(f"FAILED: {title}", "red"), *output.bullets(found.problems)])
    if not found.ok:
        raise typer.Exit(FAILED)
