"""Looking through a folder of results: the most doubtful first, with a decision on each."""

from __future__ import annotations

import threading
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ..core.data.units import as_recorded
from ..core.errors import LinearsegError, prefixed, require
from ..core.progress import OnProgress, silent
from ..io.atomic import atomic_path, locks_last, writing
from ..io.finding import files_of_sites
from ..io.images.reader import Scene
from ..io.names import is_tracing
from ..io.results.decisions import Decision, add_decisions, read_decisions
from ..io.results.journal import Journal, entries_in
from ..io.results.listing import Listed, list_results
from ..io.results.outputs import OVERLAY, REPORT, SUMMARY, mark_outdated, stored
from ..io.results.run_file import RunFile
from ..io.results.study import StudyRecord, fact_in, set_fact_in
from ..io.sources import Source
from ..io.work.belongings import Belongings
from ..io.work.migration import OLD_MARK
from .batch.guards import sole_use_of
from .batch.runs import MeasureRun, SegmentRun, recorded_run
from .measuring.extras import Extras
from .measuring.finding import masks_made_of
from .measuring.folder import FolderMeasuring
from .measuring.masks import MaskSource
from .measuring.store import mark_tables
from .plots.overlays import overlay_of
from .report.doubts import doubts_of


@dataclass(frozen=True, eq=False)
class Standing:
    """Each result's rows of summary.csv and its decision, by its mask, as the record has them."""

    summaries: dict[str, list[dict[str, str]]]
    decisions: dict[str, Decision]


class Review:
    """A folder of results under review, with the most doubtful first in `listed`.

    `images` is the folder of their images, for when run.json does not say or they have moved.
    `update_tables`, `standing` and `write_report` work on the folder alone, so a worker may call
    them. Only `decide` and `take` change what the window reads.
    """

    def __init__(self, folder: Path, images: Path | None = None) -> None:
        self.folder, self._images = folder, images
        self.decisions, self._updating = read_decisions(folder), threading.Lock()
        listed = [result for result in list_results(folder) if result.mask]
        require(listed, f"{folder} holds no finished result.")
        self.doubts = doubts_of(listed)
        self.listed = sorted(listed, key=lambda result: -self.doubts[result].weight)

    def decision_on(self, result: Listed) -> Decision:
        """Return the decision on a result, which is empty if nobody has made one."""
        return self.decisions.get(result.mask, Decision())

    def decide(self, result: Listed, decision: Decision) -> None:
        """Store a decision, which is on disk when this returns. `update_tables` applies it."""
        is_explained = decision.verdict != "excluded" or decision.reason
        require(is_explained, "Type the reason for excluding this image.")
        files: dict[str, Path | None] = {}
        if not result.batch:
            with suppress(LinearsegError, KeyError):  # its mask is on another machine
                files[result.mask] = self._measured_masks[result.mask].file
        self.decisions = add_decisions(self.folder, {result.mask: decision}, files)

    def standing(self) -> Standing:
        """Read the figures and the decisions as they are now, for `take`."""
        summaries = {}
        with suppress(LinearsegError):  # the tables are out of date
            summaries = {one.mask: one.summary for one in list_results(self.folder)}
        return Standing(summaries, read_decisions(self.folder))

    def take(self, standing: Standing) -> None:
        """Show the figures and decisions of `standing`."""
        self.decisions = standing.decisions
        for one in self.listed:
            one.summary[:] = standing.summaries.get(one.mask, [])

    def overlay(self, result: Listed) -> bytes:
        """Return a result over its image as a JPEG, which is made now if the run made none."""
        if (path := stored(self.folder, result.mask, OVERLAY)).is_file():
            return path.read_bytes()
        mask = self.mask_of(result).read()
        picture = overlay_of((mask.drawn, mask.context), None)
        with suppress(LinearsegError):  # a folder on a server may be read-only
            if mask.context.image is not None:
                with atomic_path(path) as partial:
                    partial.write_bytes(picture)
        return picture

    def mask_of(self, result: Listed) -> MaskSource:
        """Return the unread mask of a result, with its image if that is on this machine."""
        if not result.batch:
            masks = self._measured_masks
            require(result.mask in masks, f"{result.mask} is not where it was measured.")
            mask = masks[result.mask]
            require(mask.file and not is_tracing(mask.file), "Open a tracing in the Measure dock.")
            return mask
        path, image = self.folder / result.mask, self._sources.get(result.name)
        is_inside = path.resolve().is_relative_to(self.folder.resolve())
        require(is_inside and path.is_file(), f"{self.folder} has no {result.mask}.")
        source = Source(result.name, Scene(path, None, path.name, (path,)))
        notes = Journal(path.parent).notes_on(path)
        return MaskSource(source, result.mask, notes=notes, extras=Extras(image, self._model_axes))

    def forget_figures(self, result: Listed) -> None:
        """Mark a result to be measured again. Do so before it is corrected, in case of a crash."""
        with writing(overlay := stored(self.folder, result.mask, OVERLAY)):
            overlay.unlink(missing_ok=True)
        with StudyRecord(self.folder).write() as database:
            corrected = fact_in(database, "corrected", {})
            set_fact_in(database, "corrected", corrected | {result.mask: time.time_ns()})

    def update_tables(self, progress: OnProgress = silent) -> list[str]:
        """Bring the tables up to all corrections and decisions. Return what went wrong."""
        with self._updating, locks_last():
            if self._is_up_to_date():
                return []
            with sole_use_of(self.folder):
                problems = self._measure_corrected(progress)
                mark_tables(self.folder, add_decisions(self.folder, {}))
        return problems

    def write_report(self, per: str, progress: OnProgress = silent) -> Path:
        """Update the tables, write the report with means for each `per`, and return its path."""
        from .report.report import write_report

        require(not (problems := self.update_tables(progress)), " ".join(problems))
        write_report(self.folder, per, progress)
        return self.folder / REPORT

    def _is_up_to_date(self) -> bool:
        """Compare the tables with the decisions without writing, which a server may forbid."""
        decisions, record = read_decisions(self.folder), StudyRecord(self.folder)
        if record.fact("corrected"):
            return False
        listed = [one for one in list_results(self.folder) if one.mask]
        return not any(stored(self.folder, one.mask, OLD_MARK).exists() for one in listed) and all(
            decisions.get(one.mask, Decision()).marks.items() <= row.items()
            for one in listed
            for row in one.summary
        )

    def _measure_corrected(self, progress: OnProgress) -> list[str]:
        record, problems = StudyRecord(self.folder), []
        if not (masks := record.fact("corrected")):
            return []
        here = [entry for entry in entries_in(record) if entry.place == "here"]
        Belongings(self.folder).keep(entry for entry in here if entry.mask in masks)
        in_tables = record.fact("tables", {}).get(SUMMARY, {}).get("labels", {})
        if in_tables or (self._run_file and self._run_file.measures):
            try:
                measuring = self.measuring()
            except LinearsegError as error:
                mark_outdated(self.folder, ())
                cause = "The tables are out of date, and cannot be made again here. "
                return [prefixed(cause, error.message)]
            measuring.run(progress, trusted=in_tables.keys() - masks)
            problems = measuring.problems
        with record.write() as database:
            # Some may have been corrected again meanwhile.
            now = fact_in(database, "corrected", {})
            later = {mask: stamp for mask, stamp in now.items() if masks.get(mask) != stamp}
            set_fact_in(database, "corrected", later)
        return problems

    @property
    def settings(self) -> dict[str, Any]:
        """The settings of the run that made the tables, by the names of its flags."""
        return self._run_file.settings if self._run_file else {}

    @property
    def channel(self) -> int | None:
        """The one channel that the masks were found in, if the run or its model named one."""
        settings = self.made_by.settings if self.made_by else {}
        return settings.get("body_channel", settings.get("channel"))

    @property
    def columns(self) -> list[str]:
        """The names of the columns that the table of groups has added to summary.csv."""
        names = list(next((result.summary[0] for result in self.listed if result.summary), ()))
        has_them = {"group", "unlike_training"} <= set(names)
        return names[names.index("group") + 1 : names.index("unlike_training")] if has_them else []

    def measuring(self) -> FolderMeasuring:
        """Return the measuring of the folder's masks as its run did it, not yet started."""
        run = self._run()
        if isinstance(run, MeasureRun):
            return run.measuring()
        known = [result for result in list_results(self.folder) if result.batch and result.mask]
        require(
            all(result.name in self._sources for result in known),
            "Choose the folder of their images, and open the review again.",
        )
        made = [(self._sources[result.name], self.folder / result.mask) for result in known]
        return FolderMeasuring(self.folder, masks_made_of(self.folder, made, self._model_axes), run)

    @cached_property
    def _run_file(self) -> RunFile | None:
        return self._moved(RunFile.of_tables(self.folder))

    @cached_property
    def made_by(self) -> RunFile | None:
        """The run that made the masks, also if they have been measured again since."""
        return self._moved(RunFile.of_masks(self.folder))

    def _moved(self, run: RunFile | None) -> RunFile | None:
        return run.moved_to(self.folder) if run and "output" in run.settings else None

    def _run(self) -> SegmentRun | MeasureRun:
        if self._run_file is None:
            raise LinearsegError("The folder has no run.json that says how they were made.")
        return recorded_run(self._run_file)

    @property
    def _model_axes(self) -> str:
        """The axes that the model took for those that an image does not name."""
        model = self.made_by.model if self.made_by else None
        return str(model.get("axes", "")) if model else ""

    @cached_property
    def _measured_masks(self) -> dict[str, MaskSource]:
        run = self._run()
        run = replace(run, images=self._images) if self._images and not run.images else run
        return {mask.key: mask for mask in run.find()} if isinstance(run, MeasureRun) else {}

    @cached_property
    def _sources(self) -> dict[str, Source]:
        """The images of a batch, by their names."""
        settings = self.made_by.settings if self.made_by else {}
        is_nested = any("/" in result.mask for result in self.listed)
        reading: dict = {name: settings.get(name) for name in ("axes", "spacing")}
        if isinstance(reading["spacing"], str):
            reading["spacing"] = as_recorded(reading["spacing"])
        if (scribbles := settings.get("scribbles")) and Path(scribbles).exists():
            reading["scribbles"] = Path(scribbles)  # which clean-up spares
        for images in filter(None, (settings.get("images"), self._images)):
            with suppress(LinearsegError):
                run = SegmentRun(
                    model=Path(),
                    images=Path(images),
                    output=self.folder,
                    recursive=is_nested,
                    **reading,
                )
                sources = run.sources()
                return {one.name: one for one in (*files_of_sites(sources, run.images), *sources)}
        return {}
