"""The job that segments a folder of files, without opening them in the viewer."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...core.data.arrays import Array
from ...core.errors import LinearsegError, require, with_option
from ...core.guesses import say_guess
from ...core.progress import OnProgress
from ...io.names import EDITS_NOTE
from ..jobs.segmenting import OpenPolarity
from ..layers.conversion import AXES, SCENE, file_of, image_of
from ..measuring.choices import Chosen
from ..measuring.marks import marks_reader
from ..state.entries import Entry
from ..state.runner import Job
from ..state.session import Session
from ..state.status import BATCH_PLACES, in_dock_words
from .carrying import origin_of_field, own_entries

if TYPE_CHECKING:
    from ...io.marks import Marks
    from ...io.sources import Source
    from ...workflows.batch.batch import Batch, FileResult
    from ...workflows.batch.runs import SegmentRun

Row = tuple[str, ...]
_FOR_ALL = "Make a choice that serves them all {}."


def _edits_by_file(session: Session) -> dict[tuple[Path, int | None], str]:
    """Those of the open images, by their file and scene."""
    return {
        (file.resolve(), layer.metadata.get(SCENE)): layer.metadata[EDITS_NOTE]
        for layer in (entry.image for entry in session.data.entries)
        if EDITS_NOTE in layer.metadata and (file := file_of(layer))
    }


def _files_of_one_channel(session: Session) -> list[Path]:
    """Those of the open images that have one channel, with the image in sight first."""
    return [
        file
        for entry in own_entries(session)
        if (file := file_of(entry.image)) and "C" not in entry.image.metadata.get(AXES, "")
    ]


def _lies_in(entry: Entry, folder: Path) -> bool:
    file = file_of(entry.image)
    return file is not None and file.resolve().is_relative_to(folder.resolve())


def _strokes_reader(
    session: Session, folder: Path
) -> Callable[[], dict[tuple[Path, int | None], Array]]:
    """A function for any thread that gives the strokes of the open images from `folder`."""
    model, classes = session.models.required, session.settings.classes
    readers = {
        (file.resolve(), entry.image.metadata.get(SCENE)): entry.strokes_reader(
            model.layout.axes, classes=classes
        )
        for entry in session.data.entries
        if (file := file_of(entry.image)) and _lies_in(entry, folder)
    }

    def read() -> dict[tuple[Path, int | None], Array]:
        strokes = {key: read_one(model) for key, read_one in readers.items()}
        return {
            key: one.scribbles for key, one in strokes.items() if one and one.scribbles is not None
        }

    return read


def _fields_reader(
    session: Session, folder: Path
) -> Callable[[], dict[tuple[Path, int | None], Array]]:
    """Like `_strokes_reader`, for their fields of view as `painted_field` gives them."""
    axes = session.models.required.layout.axes
    readers = {
        (file.resolve(), entry.image.metadata.get(SCENE)): (
            entry.reader(axes, with_labels=False),
            origin_of_field(entry),
        )
        for entry in own_entries(session)
        if entry.field_of_view and (file := file_of(entry.image)) and _lies_in(entry, folder)
    }

    def read() -> dict[tuple[Path, int | None], Array]:
        from ...workflows.batch.kept_drawings import painted_field

        return {key: painted_field(one(), origin) for key, (one, origin) in readers.items()}

    return read


def _regions_reader(session: Session, chosen: Chosen) -> Callable[[], Marks] | None:
    """Refuse the layers that mark one image alone. One of regions serves them all."""
    for name in chosen.layers.keys() & {"roots", "centre"}:
        cause = f"'{chosen.layers[name].name}' belongs to one image."
        raise LinearsegError(with_option(cause, name, _FOR_ALL))
    if (layer := chosen.layers.get("regions")) is None:
        return None
    require(entry := session.data.current, "Open the image that the regions were drawn on.")
    assert entry is not None
    return marks_reader(layer, entry.image, image_of(entry.image))


def _nuclei_like(file: Path | None, run: SegmentRun, sources: Sequence[Source]) -> int | Path:
    """The channel of a plate, or else the folder, that has nuclei like those in `file`."""
    from ...io.plates.scenes import channel_of

    if file and (channel := channel_of(file, (source.image for source in sources))) is not None:
        return channel
    if file is None or file.parent.resolve() == run.images.resolve():
        cause = "The layer of nuclei belongs to one image."
        raise LinearsegError(with_option(cause, "nuclei", _FOR_ALL))
    return file.parent


def segment_folder(
    session: Session,
    settings: dict[str, Any],
    chosen: Chosen,
    show: Callable[[list[Row]], None],
    finish: Callable[[Path], None],
) -> Job[list[Row] | Batch]:
    """The job that runs the current model on a folder, with the `settings` of a `SegmentRun`.

    It measures as is `chosen`. `show` gets a row for each file that has ended, and `finish` the
    folder of results.
    """
    rows: list[Row] = []
    model, edits = session.models.required, _edits_by_file(session)
    read_strokes = _strokes_reader(session, Path(settings["images"]))
    read_fields = _fields_reader(session, Path(settings["images"]))
    files = _files_of_one_channel(session) if len(model.layout.channels) == 1 else []
    read_regions, stain = _regions_reader(session, chosen), chosen.layers.get("nuclei")
    stain_file = None if stain is None else file_of(stain)
    files = [file for file in files if file != stain_file]
    settings = settings | chosen.settings
    if model.survey.finds_polarity:
        seen = [e for e in own_entries(session) if _lies_in(e, Path(settings["images"]))]
        settings["found_polarity"] = OpenPolarity.of(session).known(seen, settings.get("channel"))

    def work(report: OnProgress) -> Iterator[list[Row] | Batch]:
        from ...io.marks import write_regions
        from ...io.plates.scenes import channel_of
        from ...io.results.outputs import FIGURES
        from ...workflows.batch.runs import SegmentRun

        run = SegmentRun(model=Path(), **settings)
        sources = run.sources()  # a mistake in a folder's name must leave no files behind
        # A model that was tried on one file of a site is meant for that file's channel.
        for file in files if run.channel is None else ():
            if (channel := channel_of(file, (source.image for source in sources))) is not None:
                run = replace(run, channel=channel)
                statement = f"Channel {channel} is read, which is that of {file.name}."
                say_guess(with_option(statement, "channel"))
                break
        if stain is not None:
            run = replace(run, nuclei=_nuclei_like(stain_file, run, sources))
        if read_regions is not None:
            # Not hidden, so that a copy has them, and in a folder that is not searched for masks.
            run = replace(
                run, regions=write_regions(read_regions(), run.output / FIGURES / "regions")
            )
        batch, unsent = run.with_model(model).batch(edits, read_strokes(), read_fields()), []
        with closing(batch.run(lambda s: report(replace(s, task=batch.describe(s))))) as results:
            for result in results:
                unsent.append(_row(result))
                # The window takes one result a turn, and files are skipped far faster than that.
                if result.status.value != "skipped":
                    yield unsent
                    unsent = []
        yield from (unsent, batch)

    def receive(news: list[Row] | Batch) -> None:
        if isinstance(news, list):
            rows.extend(news)
            show(list(rows))
        else:
            lines = [in_dock_words(line, BATCH_PLACES) for line in news.summary]
            done = "\n".join(lines).replace(str(news.folder), news.folder.name)
            finish(news.folder)
            session.status.conclude(done, news.problems, BATCH_PLACES)

    return Job("Segmenting", work, receive, places=BATCH_PLACES)


def _row(result: FileResult) -> Row:
    problem = in_dock_words(result.problem or "", BATCH_PLACES)
    return result.source.name, result.status.value, "unlike" if result.is_unlike else "", problem
