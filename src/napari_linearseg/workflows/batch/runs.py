"""A run of `segment` or `measure` as the user asks for it, and as run.json records it."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ...core.classes import TypedClasses, parse_classes
from ...core.data.arrays import Array
from ...core.data.units import PixelSize, as_recorded
from ...core.errors import LinearsegError, require
from ...core.guesses import say_guess
from ...core.measuring.settings import BodySearch
from ...core.model.model import Model
from ...core.model.polarity import Say
from ...core.model.starter import adjusted
from ...core.network import starter
from ...core.presets import STARTER, package_version
from ...core.progress import OnProgress, silent
from ...io.archives.model_file import MODEL_SUFFIX, load_model, packaged_name, save_model
from ...io.atomic import check_writable, locks_last
from ...io.finding import AUTO, NONE, find_sources, subfolders
from ...io.names import is_folder
from ...io.results.digests import fingerprint
from ...io.results.run_file import IN_MEMORY, RunFile
from ...io.results.study import StudyRecord
from ...io.sources import Reading, Source
from ..measuring.settings import MeasureSettings
from ..polarity import for_study, study_vote
from .batch import Batch, BatchSettings
from .guards import sole_use_of

if TYPE_CHECKING:
    from ..measuring.folder import FolderMeasuring
    from ..measuring.masks import MaskSource

# Any other list in a record is of several files or arrays.
_LISTS = ("rings", "spacing", "bodies")
_SIGNS = {"bright": 1, "dark": -1}


@dataclass(frozen=True, kw_only=True, eq=False)
class _Run(MeasureSettings):
    output: Path
    recursive: bool = False
    mask: Path | None = None
    axes: str | None = None
    spacing: str | tuple[float, ...] | None = None

    @property
    def _pixel_size(self) -> PixelSize | None:
        if isinstance(self.spacing, str | None):
            return PixelSize.parse(self.spacing)
        return PixelSize(tuple(self.spacing))

    @property
    def _other_folders(self) -> list[Any]:
        return [self.output, self.mask, self.roots, self.nuclei, self.regions, self.centre]

    def _record(self, command: str, **others: Any) -> RunFile:
        settings = {field.name: getattr(self, field.name) for field in fields(self)}
        # These are words, and no files.
        settings["mask"] = str(self.mask) if str(self.mask) in (AUTO, NONE) else self.mask
        settings["roots"] = AUTO if str(self.roots) == AUTO else self.roots
        settings |= self.body_search.settings
        if "model" in settings:
            settings["model"] = packaged_name(settings["model"]) or settings["model"]
        return RunFile.of(settings, command=command, **others)


@dataclass(frozen=True, kw_only=True, eq=False)
class SegmentRun(_Run):
    """A run of `linearseg segment`. Each field but the last is one of its arguments.

    `found_polarity` is what a starter with no `polarity` found for all the images, which a
    repeated run keeps. It is "each" for a run of the first release, where each image had its own.
    """

    model: Path
    images: Path
    scribbles: Path | None = None
    probability: bool = False
    threshold: float | None = None
    connect: bool | None = None
    overwrite: bool = False
    scheduler: str | None = None
    channel: int | None = None
    polarity: str | None = None
    finest: float | None = None
    widen: float | None = None
    measure: bool = False
    found_polarity: Literal["bright", "dark", "each"] | None = None

    def with_model(self, model: Model) -> SegmentRun:
        """Save `model` beside the results, so that it can be repeated, and return its run."""
        check_writable(self.output)
        if not (path := self.output / f"model_{fingerprint(model)[:8]}{MODEL_SUFFIX}").exists():
            save_model(model, path)
        return replace(self, model=path)

    def sources(self) -> list[Source]:
        """Find the images and pair them with their strokes and fields of view, reading none."""
        below = subfolders(self.images, self.recursive, [*self._other_folders, self.scribbles])
        reading = Reading(self.axes, self._pixel_size)
        return find_sources(
            self.images, reading, below=below, scribbles=self.scribbles, field_of_view=self.mask
        )

    def batch(
        self,
        edits: Mapping[tuple[Path, int | None], str] | None = None,
        strokes: Mapping[tuple[Path, int | None], Array] | None = None,
        fields: Mapping[tuple[Path, int | None], Array] | None = None,
        drawings_from: Path | None = None,
    ) -> Batch:
        """Load the model and make the batch, not yet started. See `BatchSettings`."""
        model = adjusted(load_model(self.model), self.polarity, self.finest, self.widen)
        model = model.with_mask_settings(self.threshold, self.connect)
        sources, polarity = self.sources(), self.found_polarity
        guesses: dict[str, Any] = {}
        if model.survey.finds_polarity and polarity != "each":
            polarity, guesses = self._polarity(model, sources)
            model = for_study(model, _SIGNS[polarity])
        # The record says what was done, whichever default the model had.
        search = replace(model.body_search(self.channel), model=self.body_model)
        done = replace(self, connect=model.connects, found_polarity=polarity, **search.settings)
        settings = BatchSettings(
            channel=self.channel,
            with_probability=self.probability,
            measuring=done if self.measure else None,
            scheduler=self.scheduler,
            overwrite=self.overwrite,
            edits=edits or {},
            strokes={
                (path.resolve(), scene): own for (path, scene), own in (strokes or {}).items()
            },
            fields=fields or {},
            drawings_from=drawings_from,
            guesses=guesses,
            record=done._record("segment", model=_described(self.model, model)),
        )
        return Batch(model, sources, self.output, settings)

    def _polarity(
        self, model: Model, sources: Sequence[Source]
    ) -> tuple[Literal["bright", "dark"], dict[str, Any]]:
        """Recall the polarity of the study or find it, and give the guesses to record.

        One that no image was sure of is not recorded, so images that are added may overrule it.
        """
        name = "polarity" if self.channel is None else f"polarity of channel {self.channel}"
        known = self.found_polarity or StudyRecord(self.output).guesses().get(name)
        if known == "bright" or known == "dark":
            return known, {}
        vote = study_vote(model, sources, self.channel)
        found: Literal["bright", "dark"] = "bright" if vote.sign > 0 else "dark"
        return found, {name: found} if vote.say is Say.SURE else {}


@dataclass(frozen=True, kw_only=True, eq=False)
class MeasureRun(_Run):
    """A run of `linearseg measure`. Each field is one of its arguments."""

    masks: Path
    images: Path | None = None
    structure: str | None = None
    tracing_unit: str | None = None
    classes: TypedClasses = None
    bodies: str | Sequence[str] | None = None

    @property
    def body_search(self) -> BodySearch:
        """Bodies are looked for in the channel and polarity that the masks were made with."""
        with suppress(LinearsegError):  # `record` says why
            if made_by := self._made_by():
                told = {"body_channel": made_by.settings.get("channel")} | made_by.settings
                return replace(BodySearch.recorded(told), model=self.body_model)
        return super().body_search

    def _made_by(self) -> RunFile | None:
        if not isinstance(self.masks, Path):  # they are in memory
            return None
        return RunFile.of_masks(self.masks if is_folder(self.masks) else self.masks.parent)

    def find(self, probability: Any = None) -> list[MaskSource]:
        """Find the masks and pair them with their other files, and with `probability` maps."""
        from ..measuring.finding import find_masks

        classes = parse_classes(self.classes, self.bodies)
        return find_masks(
            self.masks,
            Reading(self.axes, self._pixel_size, self.structure, self.tracing_unit, classes),
            probability=probability,
            field_of_view=self.mask,
            images=self.images,
            is_recursive=self.recursive,
            skipped=self._other_folders,
            # A stored run that has no network for bodies recalled none, and keeps its figures.
            recalls_images=self.body_model is not None,
        )

    def record(self) -> RunFile:
        """Describe the run for run.json, with the run that made the masks if that is known."""
        try:
            made_by = self._made_by()
        except LinearsegError as error:
            say_guess(f"{error} So the results do not say how the masks were made.")
            made_by = None
        record = self._record("measure", masks_made_by=made_by)
        if isinstance(self.classes, Mapping):
            record.settings["classes"] = {one.name: one.key for one in parse_classes(self.classes)}
        return record

    def measuring(self) -> FolderMeasuring:
        """Make the work of measuring into the output folder, not yet started."""
        from ..measuring.folder import FolderMeasuring

        check_writable(self.output)
        return FolderMeasuring(self.output, self.find(), self)

    @locks_last()
    def carry_out(self, measuring: FolderMeasuring, progress: OnProgress = silent) -> None:
        """Lock the output folder, measure, and write the tables, run.json and any report."""
        with sole_use_of(self.output):
            record = self.record()
            measuring.copy_decisions()
            measuring.run(progress)
            replace(record, problems=tuple(measuring.problems)).write(self.output)
            measuring.report(progress)


def recorded_run(record: RunFile) -> SegmentRun | MeasureRun:
    """Rebuild the run that `record` describes. One that took data from memory is refused."""
    from pydantic import TypeAdapter, ValidationError

    kind: Any = SegmentRun if record.command == "segment" else MeasureRun
    known = {field.name for field in fields(kind)}
    for name, value in record.settings.items():
        require(name in known, f"The run has the setting '{name}', which this release lacks.")
        require(
            IN_MEMORY not in str(value) and (name in _LISTS or not isinstance(value, list)),
            f"The run took `{name}` from Python or napari, and not from one file or folder.",
        )
    # A run that names no network for cell bodies had none.
    settings = {"body_model": None} | record.settings
    if isinstance(spacing := settings.get("spacing"), str):
        settings["spacing"] = as_recorded(spacing)
    try:
        return TypeAdapter(kind).validate_python(settings)
    except ValidationError as error:
        first = error.errors()[0]
        raise LinearsegError(
            f"The run's setting {first['loc'][0]} is wrong: {first['msg']}."
        ) from error


def repeated(path: Path, output: Path | None) -> SegmentRun | MeasureRun:
    """Read the run.json at `path`, as a run into `output` or else into its own folder."""
    record = RunFile.read(path)
    require("output" in record.settings, f"{path} names no output folder.")
    run = recorded_run(record.moved_to(path.parent))
    if record.version != package_version():
        say_guess(f"The run was made by version {record.version}, and this is {package_version()}.")
    if isinstance(run, SegmentRun):
        sha256 = (record.model or {}).get("sha256")
        if str(run.model) == STARTER:
            # The first release wrote this word for its weights, so the hash says which they were.
            names = {digest: name for name, digest in starter.SHA256.items()}
            run = replace(run, model=Path(names.get(str(sha256), STARTER)))
        require(
            packaged_name(run.model) or run.model.is_file(), f"The model {run.model} is not there."
        )
        require(
            _hash(run.model) == sha256,
            f"The model {run.model} has changed since the run, so it cannot be repeated.",
        )
        # Once given, leave to replace corrected masks does not hold for ever.
        run = replace(run, overwrite=False)
        if "found_polarity" not in record.settings:
            run = replace(run, found_polarity="each")
        if output is not None and output.resolve() != run.output.resolve():
            say_guess(f"Any corrections and exclusions stay in {run.output}, and are not repeated.")
    return replace(run, output=output or run.output)


def _described(path: Path, model: Model) -> dict[str, Any]:
    return {
        "file": packaged_name(path) or path.name,
        "sha256": _hash(path),
        "threshold": model.threshold,
        "stages": [stage.kind for stage in model.stages],
        "axes": model.layout.axes,
        "classes": [one.name for one in model.classes],
        "origin": asdict(model.origin),
    }


def _hash(model: Path) -> str:
    if name := packaged_name(model):
        return starter.SHA256[name]
    with model.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
