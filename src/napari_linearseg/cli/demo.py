"""`linearseg demo`."""

from .options import OutputFolder
from .terminal import progress_bars, say

# A quick look, whichever preset is the default.
PRESET = "fast"


def demo(output: OutputFolder) -> None:
    """Train on the sample images and write pictures of each step. No screen is needed."""
    from .. import plots, samples
    from ..core.evaluation import binarise, error_map
    from ..core.presets import choose
    from ..core.training import train_model
    from ..core.volume import volumes
    from ..io.atomic import check_writable
    from ..io.pictures import write_png
    from ..scoring import compare

    check_writable(output)
    say("Training on the truth of generated lines, then scoring on lines it has not seen.")
    with progress_bars() as report:
        model = train_model([samples.branching_lines(0)], choose(PRESET), progress=report)
        unseen = compare(model, samples.branching_lines(1), None, report)
    grey = plots.backdrop(volumes(unseen.example.image, model.layout)[0])
    found = binarise(unseen.probability, model.threshold)
    curve = unseen.curve
    scores = curve.at(model.threshold)
    assert model.bank is not None
    write_png(output / "bank.png", plots.bank_picture(model.bank))
    write_png(output / "result.png", plots.mask_overlay(grey, found))
    write_png(output / "errors.png", plots.error_overlay(grey, error_map(found, unseen.labels)))
    plots.save_roc(output / "roc.png", {"unseen lines": curve}, scores)
    say(f"AUC {curve.auc:.3f}, F1 {scores.f1:.3f}\n")

    say("Training on a few strokes on a retina photograph, then segmenting all of it.")
    retina = samples.retina()
    with progress_bars() as report:
        model = train_model(
            [retina], choose(PRESET), channel=samples.RETINA_CHANNEL, progress=report
        )
        found = model.segment(retina.image, mask=retina.mask, progress=report)
    grey = plots.backdrop(volumes(retina.image, model.layout, retina.mask)[0])
    write_png(output / "retina.png", plots.mask_overlay(grey, found))
    say(f"Wrote bank.png, result.png, errors.png, roc.png and retina.png to {output}")
