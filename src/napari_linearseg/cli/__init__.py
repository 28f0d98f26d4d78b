"""The `linearseg` command.

Commands import what they need when they run, so that `--help` answers at once.
"""

from __future__ import annotations

import gc
from collections.abc import Sequence
from typing import Annotated

import typer

from ..core.errors import LinearsegError
from .compare import compare
from .demo import demo
from .evaluate import evaluate
from .info import info
from .learn import learn
from .measure import measure
from .segment import segment
from .terminal import complain, say
from .train import train

FAILED, INTERRUPTED = 1, 130

app = typer.Typer(
    help="Segment vessels, neurites and roads with filters learned from your own images.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (learn, train, segment, evaluate, measure, compare, info, demo):
    app.command()(command)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        say(f"napari-linearseg {version('napari-linearseg')}")
        raise typer.Exit


@app.callback()
def _common(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. Every failure ends as a sentence."""
    # Most of start-up is importing, which makes many objects and no garbage.
    gc.set_threshold(100_000)
    try:
        app(arguments, prog_name="linearseg")
    except SystemExit as end:
        if end.code == INTERRUPTED:
            complain("Stopped. The files that were finished are kept.")
        return int(end.code or 0)
    except LinearsegError as error:
        complain(str(error))
    except MemoryError:
        complain("There is not enough memory for this.")
    except OSError as error:
        complain(f"{error.filename or 'The system'}: {error.strerror or error}.")
    except Exception as error:
        complain(f"This is a fault in napari-linearseg. {type(error).__name__}: {error}")
    return FAILED
