"""Measuring many masks into a folder. A rerun measures only what has changed."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

from ...core.errors import require
from ...core.guesses import guesses_heard, say_guess
from ...core.presets import package_version
from ...core.progress import OnProgress, counted, silent
from ...io.groups import groups_of
from ...io.results.decisions import Decision, add_decisions, decisions_on, read_decisions
from ...io.results.journal import fingerprint
from ...io.results.outputs import REPORT, SUMMARY, mark_outdated, result_stems
from ..faults import attempts
from ..plots.overlays import overlay_of
from .finding import with_extras
from .masks import MaskSource
from .settings import MeasureSettings
from .store import Heading, Measured, Receipt, write_tables
from .tables import tables_of


class Workers(Protocol):
    def start(self, task: Any) -> Callable[[OnProgress], Any]:
        """Have `task.run()` done elsewhere. What this returns waits for its result."""


def measured(mask: MaskSource, settings: MeasureSettings, progress: OnProgress) -> Measured:
    found, read = mask.measure(settings.clean_up, progress)
    overlay = overlay_of((read.drawn, read.context) if read else None, found[0])
    return Measured(found, tables_of(found, settings.sholl), overlay)


def headings_of(
    masks: Sequence[MaskSource],
    groups: Mapping[str, Mapping[str, str]],
    decisions: Mapping[str, Decision],
) -> list[Heading]:
    return [
        Heading(
            name, mask.key, groups[name], mask.notes.unlike, decisions.get(mask.key, Decision())
        )
        for mask in masks
        for name in [mask.source.name]
    ]


def checked_groups(
    masks: Sequence[MaskSource], settings: MeasureSettings
) -> dict[str, dict[str, str]]:
    groups = groups_of([mask.source for mask in masks], settings.groups and Path(settings.groups))
    columns = ["image", *next(iter(groups.values()))]
    require(
        (settings.per or "image").casefold() in (name.casefold() for name in columns),
        f"--per (or `per`) takes a column of the table of groups, and there is no "
        f"'{settings.per}'. Choose from: {', '.join(columns)}.",
    )
    return groups


@dataclass(frozen=True, eq=False)
class MeasureTask:
    """All that is done to one mask, in a form that can be sent to another machine."""

    mask: MaskSource
    settings: MeasureSettings
    folder: Path
    stem: str
    recipe: str

    def run(self, progress: OnProgress = silent) -> Receipt:
        with guesses_heard() as guesses:
            done = measured(self.mask, self.settings, progress)
        return done.keep(self.folder, self.mask.key, self.stem, self.settings, self.recipe, guesses)


class FolderMeasuring:
    """Roots, regions and groups are paired at once, so that a mistake costs no night's run.

    After `run`, `summary` says what was done, and `problems` what could not be.
    """

    def __init__(
        self, folder: Path, masks: Sequence[MaskSource], settings: MeasureSettings
    ) -> None:
        self.folder, self.masks, self._settings = folder, with_extras(masks, settings), settings
        self._groups = checked_groups(masks, settings)
        sources = [mask.source for mask in masks]
        self._stems = dict(zip((mask.key for mask in masks), result_stems(sources), strict=True))
        self.summary: list[str] = []
        self.problems: list[str] = []

    def run(
        self,
        progress: OnProgress = silent,
        workers: Workers | None = None,
        only: Collection[str] | None = None,
    ) -> None:
        """With `only`, the rows that are kept of all other masks are trusted."""
        tasks, folder = {mask.key: self._task(mask) for mask in self.masks}, self.folder
        kept = {key: own for key in tasks if (own := Receipt.kept_in(folder, key))}
        if only is None:
            kept = {key: own for key, own in kept.items() if self._holds(own, tasks[key])}
        kept = {key: own for key, own in kept.items() if key not in (only or ())}
        changed = [task for key, task in tasks.items() if key not in kept]
        skipped, current = len(kept), {tasks[key].stem for key in kept}
        # Until they are written again, if they are.
        mark_outdated(folder, set(self._stems.values()) - current)
        named = [(t.mask.source.name, (t, workers.start(t) if workers else t.run)) for t in changed]
        kept |= attempts(named, _finished, "Measuring", progress, self.problems)
        for guess in dict.fromkeys(guess for own in kept.values() for guess in own.guesses):
            say_guess(guess)
        if not kept:
            self.summary.append("Measured nothing.")
            return
        masks = [mask for mask in self.masks if mask.key in kept]
        headings = headings_of(masks, self._groups, read_decisions(folder))
        write_tables(folder, [(heading, kept[heading.key]) for heading in headings])
        total = counted(len(self.masks), "mask")
        self.summary.append(f"Measured {len(kept)} of {total} into {folder / SUMMARY}")
        if skipped:
            self.summary.append(f"Kept the figures of {skipped} that had not changed.")

    def copy_decisions(self) -> None:
        """Those made on the same masks in their own folder, unless this one has its own."""
        own = read_decisions(self.folder)
        theirs = decisions_on({mask.key: mask.file for mask in self.masks})
        is_open = {key: key not in own or own[key].is_copied for key in theirs}
        if new := {key: one for key, one in theirs.items() if is_open[key] and one != own.get(key)}:
            add_decisions(self.folder, new)

    def report(self, progress: OnProgress = silent) -> None:
        """If the settings ask for one. It tells of the run, so run.json goes first."""
        if self._settings.report and (self.folder / SUMMARY).exists():
            from ..report.report import write_report

            write_report(self.folder, self._settings.per, progress)
            self.summary.append(f"Wrote {self.folder / REPORT}")

    def _task(self, mask: MaskSource) -> MeasureTask:
        own, stem = self._settings, self._stems[mask.key]
        settings = MeasureSettings(
            **vars(own.clean_up), swc=own.swc, geojson=own.geojson, sholl=own.sholl
        )
        state = replace(mask, notes=replace(mask.notes, guesses=(), origin=())), mask.files_beside
        recipe = fingerprint((package_version(), state, settings, stem))
        return MeasureTask(mask, settings, self.folder, stem, recipe)

    def _holds(self, receipt: Receipt, task: MeasureTask) -> bool:
        has_files = all((self.folder / name).exists() for name in receipt.files)
        return receipt.recipe == task.recipe and has_files


def _finished(
    work: tuple[MeasureTask, Callable[[OnProgress], Receipt]], progress: OnProgress
) -> tuple[str, Receipt]:
    return work[0].mask.key, work[1](progress)
