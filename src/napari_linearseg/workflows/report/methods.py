"""A paragraph that says how the results were made, for a paper."""

from collections.abc import Iterator
from typing import Any

from ...core.measuring.settings import ANALYSES
from ...core.presets import PRESETS, STARTER, package_version
from ...core.progress import counted
from ...io.finding import AUTO, NONE
from ...io.results.run_file import RunFile
from .checks import Checks

CITATION = (
    "R. Rigamonti, E. Türetken, G. González, P. Fua and V. Lepetit. Filter Learning for Linear "
    "Structure Segmentation. Technical report, EPFL, 2011."
)
# What Live update once wrote in place of a preset.
_LIVE = "live"
_LABELS = {"strokes": "brush strokes", "truth": "full drawings"}
_CLEAN_UP = {
    "bridge": "gaps of up to {:g} {} were bridged",
    "min_size": "pieces with an area or volume under {:g} (in {}) were dropped",
    "prune": "side branches shorter than {:g} {} were pruned",
}


def methods_of(
    run: RunFile | None, rows: list[dict[str, str]], per: str, checks: Checks | None = None
) -> str:
    """Return the methods paragraph, from the folder's `run` and the `rows` of summary.csv.

    `per` names the unit, such as an image or an animal, within which values were averaged.
    """
    made_by = run and run.segmenting
    sentences = [
        *(_segmenting(made_by) if made_by and made_by.model else ()),
        *_field_of_view(run, made_by),
        *_measuring(run.settings if run else {}, run.version if run else package_version(), rows),
        *_review(rows, bool(made_by and made_by.model and made_by.model.get("obeyed_strokes_on"))),
        f"Values were averaged within each {per}, and each group is given as the mean of those "
        "averages with its 95% confidence interval (Student's t).",
        *_checking(checks),
    ]
    return " ".join(sentences)


def _checking(checks: Checks | None) -> Iterator[str]:
    if checks is None or not checks.count:
        yield "The segmentation's error was not estimated, and is no part of those intervals."
        return
    counts = [group.count for group in checks.groups]
    each = f"{min(counts)} to {max(counts)}" if min(counts) < max(counts) else str(counts[0])
    kinds = {answer.is_by_hand for group in checks.groups for answer in group.counted}
    ways = {True: "by hand, blind to image and group", False: "from ground truth"}
    way = ", or ".join(ways[kind] for kind in sorted(kinds))
    yield (
        f"To correct for the segmentation's error, the lines in {checks.count} random fields "
        f"({each} for each group, about 96 pixels square in a plane and 64 by 64 by 16 in a stack, "
        f"seed {checks.draw.seed}) were mended {way}. "
        "Fields were drawn without replacement, with chances that rose with their length, free "
        "ends and unmarked contrast (sequential Poisson sampling). Each mean was corrected by "
        "the regression estimator, with a 95% interval from its jackknife variance, which was "
        "widened if fewer than ten fields differed. The intervals of differences (Welch) and of "
        f"ratios (Fieller) add that variance to the one between {checks.per}s."
    )
    if any(len(one.summary) > 1 for group in checks.groups for one in group.results):
        yield "Of each time series, only the first time point was checked and corrected."


def _segmenting(run: RunFile) -> Iterator[str]:
    model, settings = run.model or {}, run.settings
    origin = model.get("origin", {})
    starter = f"starter network '{name}'" if (name := origin.get("starter")) else "starter network"
    images = counted(len(origin.get("images", ())), "image")
    if origin.get("preset") == STARTER:
        listed = ", ".join(f"{key} {value}" for key, value in origin.get("settings", {}).items())
        kind = f"its {starter}, which was trained on generated images ({listed})"
    elif "head" in model.get("stages", ()):
        kind = (
            f"a linear classifier on the maps of its {starter} and on learned filters, fitted to "
            f"{_labels(origin) or 'brush strokes, and any full drawings,'} on {images}"
        )
    else:
        kind = _trained(origin, starter if name or _used_starter(origin) else "")
    yield (
        f"Images were segmented with napari-linearseg {run.version} (Rigamonti et al., 2011), "
        f"using {kind}, at a threshold of {model.get('threshold', 0):.3g} (SHA-256 of the model: "
        f"{str(model.get('sha256'))[:12]})."
    )
    if settings.get("channel") is not None:
        yield f"Channel {settings['channel']}, counted from 0, was read."
    if settings.get("connect"):
        yield "Pieces were joined along their most probable paths, and specks were dropped."
    if painted := model.get("obeyed_strokes_on"):
        yield (
            f"On {counted(len(painted), 'image')}, the mask was then made to obey brush strokes "
            "that marked missed lines or false ones."
        )
    if with_field := model.get("painted_field_on"):
        yield f"On {counted(len(with_field), 'image')}, the field of view was painted by hand."
    if classes := model.get("classes"):
        yield f"Each branch was given one class ({', '.join(classes)}) by a vote along it."


def _trained(origin: dict[str, Any], starter: str) -> str:
    """Describe a model by its `origin`, and by the `starter` that it builds on, if any."""
    preset, labels = origin.get("preset"), _labels(origin) or "brush strokes or full drawings"
    kind = f"a model of the preset '{preset}'" if preset in PRESETS else "a pixel classifier"
    if preset == _LIVE:
        labels = "brush strokes, and any full drawings,"
    if starter:
        kind += f", which builds on its {starter}"
    if images := origin.get("images"):
        kind += f", trained from {labels} on {counted(len(images), 'image')}"
    return kind


def _labels(origin: dict[str, Any]) -> str:
    """Name the kinds of label that a model learned from. Older models do not record them."""
    return " and ".join(
        words for kind, words in _LABELS.items() if kind in origin.get("labels", ())
    )


def _used_starter(origin: dict[str, Any]) -> bool:
    """Older models name no weights, but their settings say whether they had any."""
    settings = origin.get("settings", {})
    return bool(settings.get("is_aided") and settings.get("deep.is_pretrained", True))


def _field_of_view(run: RunFile | None, made_by: RunFile | None) -> Iterator[str]:
    given = [one.settings.get("mask") for one in (made_by, run) if one]
    if any(mask not in (None, AUTO, NONE) for mask in given):
        yield "Only pixels inside the given field of view were analysed."
    elif AUTO in given:
        yield "The field of view was found in each image, and only pixels inside it were analysed."
    elif made_by and NONE in given:
        yield "The field of view was the whole image."
    elif made_by:
        yield (
            "No field of view was given for the run, so images were analysed whole, but for any "
            "surround or padding that was recognised as holding no data."
        )


def _measuring(settings: dict[str, Any], version: str, rows: list[dict[str, str]]) -> Iterator[str]:
    unit = " or ".join(sorted({row["unit"].replace("um", "µm") for row in rows}))
    yield f"Centrelines were measured in {unit} with napari-linearseg {version}."
    amounts = {key: float(rows[0][key]) for key in _CLEAN_UP}
    steps = [_CLEAN_UP[key].format(amount, unit) for key, amount in amounts.items() if amount]
    if steps:
        yield f"Before that, {', and '.join(steps)}."
    has_images = any(
        value for row in rows for name, value in row.items() if name.startswith("mean_fwhm")
    )
    if any(row.get("cells") for row in rows):
        given, has_nuclei = settings.get("roots"), settings.get("nuclei") is not None
        roots = "bodies" if given == AUTO else "given roots" if given else "cell bodies or roots"
        roots = "nuclei" if has_nuclei else roots
        had_network = (has_images or settings.get("images")) and settings.get("body_model")
        if (given or has_nuclei) and had_network:
            yield (
                f"Cell bodies were marked by the starter network '{settings['body_model']}', which "
                "was trained on generated images, and were not counted as length."
            )
        yield (
            f"Cells were identified by their {roots}, and each branch was assigned to the cell "
            "that reaches it by the straightest way. Cells that touch the border were included."
        )
    if has_images:
        yield "FWHM is the full width at half maximum of the image's profile across each branch."
    yield from (analysis.method for name, analysis in ANALYSES.items() if settings.get(name))
    if settings.get("sholl"):
        yield f"Sholl profiles have a step of {settings['sholl']:g} {unit}."
    if rings := settings.get("rings"):
        yield f"Rings lie between the radii {', '.join(f'{r:g}' for r in rings)} {unit}."
    if settings.get("regions") or rings:
        yield "A branch that crosses a region's boundary was shared by length."


def _review(rows: list[dict[str, str]], has_strokes: bool) -> Iterator[str]:
    images = {row["image"] for row in rows}
    excluded = {row["image"] for row in rows if row.get("excluded") == "yes"}
    edited = {r["image"] for r in rows if r.get("edited") == "yes" or r.get("edits", "0") != "0"}
    yield (
        f"Of {counted(len(images), 'image')}, {len(excluded) or 'none'} "
        f"{'was' if len(excluded) < 2 else 'were'} excluded and {len(edited) or 'none'} "
        f"corrected by hand{' in any other way' if has_strokes else ''}."
    )
