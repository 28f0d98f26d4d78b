"""Which steps can run, and what a newcomer should do next."""

from ...core.errors import LinearsegError
from ..layers.conversion import glance, image_of
from ..state.entries import Kind
from ..state.image_settings import channel_layers
from ..state.session import Session

NO_IMAGE = "Open an image: click Open images, or try File > Open Sample."
NO_LABELS = "Click New scribbles and paint some examples, or open labels from a file."
PAINT_MORE = "Paint where the result is wrong (Q line, W background). Then Train the final model."
NO_MODEL = "Click Find lines or train a model first, or open one."
FIND = "Click Find lines. It needs no labels."
CORRECT = "To correct this, tick Live update and paint where it is wrong (Q line, W background)."
IN_TRAINING = "The network learns its filters in training."
NO_BANK = "The features chosen under Advanced in step 3 need no filters."

# Each `before_…` says what has to be done before its step can run, or "" if nothing has.


def before_learning(session: Session) -> str:
    if not session.data.entries:
        return NO_IMAGE
    return "" if session.data.training else "Every image is held out. Set one to be trained on."


def before_finding(session: Session) -> str:
    return "" if session.data.entries else NO_IMAGE


def before_learning_filters(session: Session) -> str:
    if session.preset.deep:
        return IN_TRAINING
    return before_learning(session) if session.preset.has_bank else NO_BANK


def before_training(session: Session) -> str:
    has_labels = any(entry.has_labels for entry in session.data.training)
    return before_learning(session) or ("" if has_labels else NO_LABELS)


def before_segmenting(session: Session) -> str:
    if not session.data.entries:
        return NO_IMAGE
    return NO_MODEL if session.model is None else ""


def before_evaluating(session: Session) -> str:
    return before_segmenting(session) or ("" if session.data.labelled else NO_LABELS)


def before_suggesting(session: Session) -> str:
    if all(entry.likely_kind() is Kind.TRUTH for entry in session.data.training):
        return before_learning(session) or "Every training image is fully labelled."
    return NO_MODEL if session.model is None else ""


def next_step(session: Session) -> str:
    current = session.data.current
    if current is None:
        return NO_IMAGE
    if session.model is None and (question := _about_axes(session)):
        return question
    if session.is_live:
        return before_learning(session) or PAINT_MORE
    if session.model is None:
        return FIND if before_training(session) else _before_the_first_model(session)
    if current.image not in session.results:
        return f"Click Segment to find the lines in {current.image.name}."
    if session.model.is_starter and current.likely_kind() is not Kind.TRUTH:
        return CORRECT
    if session.data.labelled and all(result.curve is None for result in session.results.values()):
        return "Adjust the threshold, or click Evaluate to compare the result with the labels."
    if current.likely_kind() is Kind.TRUTH:
        return "Save the model in step 3, or open another image and segment it."
    return "Paint where the result is wrong and train again, or save the model in step 3."


def before_batch(session: Session) -> str:
    return "Open a model, or get one in the Segment lines dock." if session.model is None else ""


def next_batch_step(session: Session) -> str:
    return before_batch(session) or "Choose a folder of images, and click Segment folder."


def _about_axes(session: Session) -> str:
    entry = session.data.current
    assert entry is not None
    try:
        image_of(entry.image).settled()
    except LinearsegError:
        return "Name this image's axes in step 1, such as ZCYX: Z depth, C channel, T time."
    if not entry.has_labels and channel_layers(session):
        return "If these layers are channels of one image, click Join channels. Then paint."
    return ""


def _before_the_first_model(session: Session) -> str:
    samples = [glance(entry.labels) for entry in session.data.training if entry.labels is not None]
    if all(sample is not None and not sample.any() for sample in samples):
        return "Paint a few lines as Structure and the space around them as Background, then Train."
    if not session.preset.has_bank:
        return "Click Train."
    if session.usable_bank is None:
        return "Click Train. It learns filters from your images first."
    return "Click Train to tell lines from background with these filters."
