"""`linearseg repeat`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .measure import carry_out_measuring
from .segment import carry_out_segmenting


def repeat(
    run_file: Annotated[
        Path, Argument(metavar="RUN", help="The run.json in a folder of results, or that folder.")
    ],
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="DIR", help="Write here, and not into the run's folder."),
    ] = None,
) -> None:
    """Do a run of `segment` or `measure` again, with the same model and settings."""
    from ...core.guesses import say_guess
    from ...io.results.run_file import RUN
    from ...io.work.outside import say_changes
    from ...workflows.batch.runs import SegmentRun, repeated

    path = run_file / RUN if run_file.is_dir() else run_file
    run = repeated(path, output)
    if isinstance(run, SegmentRun):
        say_changes(path.parent, {source.name: source.image for source in run.sources()})
        if run.scheduler is not None:
            say_guess("The run was made on a cluster, and is repeated on this machine.")
        carry_out_segmenting(replace(run, scheduler=None), drawings_from=path.parent)
    else:
        say_changes(path.parent, {mask.key: mask.source.image for mask in run.find()})
        carry_out_measuring(run)
