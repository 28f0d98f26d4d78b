"""`linearseg demo`."""

from ...core.presets import choose
from ..arguments import OutputFolder
from ..terminal import progress_bars, say

# A quick look, whichever preset is the default.
PRESET = "fast"


def demo(output: OutputFolder) -> None:
    """Train on the sample images and write pictures of each step. No screen is needed."""
    from ... import samples
    from ...core.data.volume import volumes
    from ...core.training.training import train_model
    from ...io.atomic import check_writable
    from ...io.images.pictures import write_png
    from ...workflows.evaluation.scoring import predict
    from ...workflows.plots import pictures
    from ...workflows.plots.curve_plots import save_curves

    check_writable(output)
    say("Training on the truth of generated lines, then scoring on lines it has not seen.")
    unseen = samples.branching_lines(1)
    with progress_bars() as report:
        model = train_model([samples.branching_lines(0)], choose(PRESET), progress=report)
        found = predict(model, unseen, None, report)
    assert model.bank is not None and found.curve is not None
    parts, scores = volumes(unseen.image, model.layout), found.curve.at(model.threshold)
    write_png(output / "bank.png", pictures.bank_picture(model.bank))
    write_png(output / "result.png", pictures.mask_picture(parts, found.mask(model.threshold)))
    write_png(output / "errors.png", pictures.errors_picture(parts, found.errors(model.threshold)))
    save_curves(output / "roc.png", {"unseen lines": found.curve}, model.threshold)
    say(f"AUC {found.curve.auc:.3f}, F1 {scores.f1:.3f}\n")

    say("Training on a few strokes on a retina photograph, then segmenting all of it.")
    retina = samples.retina()
    with progress_bars() as report:
        model = train_model(
            [retina], choose(PRESET), channel=samples.RETINA_CHANNEL, progress=report
        )
        mask = predict(model, retina, None, report).mask(model.threshold)
    parts = volumes(retina.image, model.layout, retina.field_of_view)
    write_png(output / "retina.png", pictures.mask_picture(parts, mask))
    say(f"Wrote bank.png, result.png, errors.png, roc.png and retina.png to {output}")
