"""`linearseg info`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ...core.errors import LinearsegError, require
from ...core.guesses import guesses_heard
from ..terminal import say, show_columns

if TYPE_CHECKING:
    from ...core.data.image import Image
    from ...core.filters.bank import Bank
    from ...core.model.model import Model


FIELDS = {
    "whole": "the whole image",
    "round": "the whole image, or its lit disc",
    "drawn": "given as masks",
    "found": "found in each image",
}


def info(
    file: Annotated[
        Path,
        Argument(
            metavar="FILE", help="An image, a folder of images, a model, `starter` or a bank."
        ),
    ],
    plot: Annotated[
        Path | None,
        Option(metavar="FILE", help="Draw the SVM's error over C and ν, as PNG, PDF or SVG."),
    ] = None,
) -> None:
    """Show how an image will be read, or describe a model or a bank of filters."""
    from ...io.archives.model_file import packaged_name
    from ...io.names import IMAGE_SUFFIXES, is_vendor_file

    is_folder = file.is_dir() and not packaged_name(file)
    if is_folder or file.name.lower().endswith(IMAGE_SUFFIXES) or is_vendor_file(file):
        require(plot is None, f"{file.name} is no model, so there is no search to plot.")
        _show_images(file)
    else:
        _show_model_or_bank(file, plot)


def _show_images(path: Path) -> None:
    from ...io.finding import images_in
    from ...io.plates.scenes import read_scene

    scenes = images_in(path)
    failures = 0
    for number, scene in enumerate(scenes):
        rows = [("image", scene.name)]
        if scene.index is not None:
            rows.append(("scene", str(scene.index)))
        if len(scene.files) > 1:
            rows.append(("files", str(len(scene.files))))
        try:
            with guesses_heard() as guesses:
                rows += _image_rows(read_scene(scene))
            rows += [("guess", guess) for guess in guesses]
        except LinearsegError as error:
            if len(scenes) == 1:
                raise
            failures += 1
            rows.append(("error", str(error)))
        if number:
            say("")
        show_columns(rows)
    require(not failures, f"{failures} of {len(scenes)} images cannot be read.")


def _image_rows(image: "Image") -> list[tuple[str, str]]:
    from ...core.data.image import UNKNOWN

    axes, shape = image.axes, image.data.shape
    if image.length(UNKNOWN) > 1:
        axes += f" ({UNKNOWN} is not named: it comes from the model, or from --axes)"
    channels = str(image.channel_count)
    if image.channel_names:
        channels += f" ({', '.join(f'{i}: {name}' for i, name in enumerate(image.channel_names))})"
    elif "S" in image.axes:
        channels += " (RGB)" if image.channel_count > 1 else " (grey)"
    size = "not known"
    if image.spacing:
        steps = " × ".join(f"{step:.6g}" for step in image.spacing)
        size = f"{steps} {image.unit} ({', '.join('ZYX'[-len(image.spacing) :])})"
        if len(image.spacing) == 2 and image.length("Z") > 1:
            size += "; the z step is not known"
    gaps = [f"the value {image.no_data:g}"] if image.no_data is not None else []
    gaps += ["where the file marks it"] if image.has_data is not None else []
    rows = [
        ("axes", axes),
        ("shape", " × ".join(map(str, shape))),
        ("type", str(image.data.dtype)),
        ("channels", channels),
        ("pixel size", size),
        ("no data", ", and ".join(gaps) or "not marked"),
    ]
    if place := image.place:
        # The first quoted word of WKT is the name of the CRS.
        crs = place.crs.split('"')[1] if place.crs else "its own coordinates"
        x, y = place.transform[2::3]
        rows.append(("on a map", f"first corner at {x:.10g}, {y:.10g} in {crs}"))
    return rows


def _show_model_or_bank(file: Path, plot: Path | None) -> None:
    from ...core.model.model import Model
    from ...io.archives.model_file import load_model_or_bank
    from ...workflows.plots.curve_plots import draw_landscape, landscape_of
    from ...workflows.plots.figures import save_plot

    content = load_model_or_bank(file)
    show_columns(_model_rows(content) if isinstance(content, Model) else _bank_rows(content))
    if plot is not None:
        landscape = landscape_of(content) if isinstance(content, Model) else None
        if landscape is None:
            raise LinearsegError(f"{file.name} holds no SVM, so there is no search to plot.")
        save_plot(plot, partial(draw_landscape, landscape=landscape))
        say(f"\nWrote the SVM's search to {plot}")


def _model_rows(model: "Model") -> list[tuple[str, str]]:
    layout, origin, rule = model.layout, model.origin, model.normalisation
    knee = rule.stack_knee if layout.ndim == 3 else rule.plane_knee
    size = " × ".join(f"{step:.4g}" for step in layout.spacing or ())
    return [
        ("preset", origin.preset),
        ("made by", f"version {origin.version}" if origin.version else "not known"),
        ("trained on", ", ".join(origin.images) or "not known"),
        ("threshold", str(model.threshold)),
        ("connects", "yes" if model.connects else "only with --connect"),
        *([("classes", ", ".join(map(str, model.classes)))] if model.classes else []),
        ("axes", layout.axes.replace("S", "C")),
        ("channels", "any, as grey" if layout.is_grey else ", ".join(map(str, layout.channels))),
        ("field of view", FIELDS[model.field_of_view.source]),
        ("brightness", "through a logarithm" if knee else "linear"),
        ("pixel size", f"{size} {layout.unit}" if size else "not known"),
        *(_bank_rows(model.bank) if model.bank and model.stages[0].kind != "network" else []),
        *_starter_rows(model),
        *((f"stage {number}", stage.describe()) for number, stage in enumerate(model.stages, 1)),
    ]


def _starter_rows(model: "Model") -> list[tuple[str, str]]:
    from ...core.model.stages import HeadStage

    rows = [("starter", model.origin.starter)] if model.origin.starter else []
    if isinstance(head := model.stages[0], HeadStage):
        meaning = "1 keeps its answer where nothing was painted, and 0 learns from the labels alone"
        rows.append(("trust in it", f"{head.trust:.2f} ({meaning})"))
    return rows


def _bank_rows(bank: "Bank") -> list[tuple[str, str]]:
    sides = "×".join(map(str, bank.filters.shape[-bank.ndim :]))
    origin = "learned from images" if bank.objective else "not learned"
    whitened = "" if bank.whitening is None else ", on whitened images"
    return [("filters", f"{bank.count} of {sides}, {origin}{whitened}")]
