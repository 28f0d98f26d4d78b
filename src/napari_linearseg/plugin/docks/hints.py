"""Which steps can run, and what a newcomer should do next."""

import math

from ...core.errors import LinearsegError
from ..actions.image_settings import channel_layers
from ..layers.conversion import glance, image_of, pixels_of
from ..live.update import LiveUpdate, live_preset
from ..state.entries import Entry, Kind
from ..state.session import Session

NO_IMAGE = "Open an image: click Open images, or try File > Open Sample."
NO_LABELS = "Paint a stroke first, or open ground truth under More > Images."
PAINT_MORE = "Paint where it is wrong, and Live update follows."
NO_MODEL = "Click Find lines or train a model first, or open one."
NO_BATCH_MODEL = "Open a model, or get one in the Segment lines dock."
FIND = "Click Find lines. It needs no labels."
CORRECT = "Paint Structure or Background where it is wrong. If it is right, click Measure it."
IN_TRAINING = "The network learns its filters in training."
NO_BANK = "The features chosen under More > Model need no filters."
ONWARD = "Measure it, or run the model on all your images."


def before_learning(session: Session) -> str:
    """What to do before anything can be learned, or "" if there is a training image."""
    if not session.data.entries:
        return NO_IMAGE
    return "" if session.data.training else "Every image is held out. Set one to be trained on."


def before_finding(session: Session) -> str:
    """What to do before Find lines can run, or "" if nothing."""
    return "" if session.data.entries else NO_IMAGE


def before_learning_filters(session: Session) -> str:
    """Why Learn filters cannot run, or "" if it can."""
    if session.settings.preset.deep:
        return IN_TRAINING
    return before_learning(session) if session.settings.preset.has_bank else NO_BANK


def before_training(session: Session) -> str:
    """What to do before Train can run, or "" if nothing."""
    has_labels = any(entry.has_labels for entry in session.data.training)
    return before_learning(session) or ("" if has_labels else NO_LABELS)


def before_segmenting(session: Session) -> str:
    """What to do before Segment can run, or "" if nothing."""
    return before_finding(session) or (NO_MODEL if session.models.current is None else "")


def before_evaluating(session: Session) -> str:
    """What to do before Evaluate can run, or "" if nothing."""
    return before_segmenting(session) or ("" if session.data.labelled else NO_LABELS)


def before_suggesting(session: Session) -> str:
    """Why Where next? cannot run, or "" if it can."""
    if all(entry.likely_kind() is Kind.TRUTH for entry in session.data.training):
        return before_learning(session) or "Every training image is fully labelled."
    return NO_MODEL if session.models.current is None else ""


def before_batch(session: Session) -> str:
    """What to do before a folder can be segmented, or "" if nothing."""
    return NO_BATCH_MODEL if session.models.current is None else ""


def next_step(session: Session) -> str:
    """The sentence that tells a newcomer what to do next in the Segment lines dock."""
    return _next(session)[1]


def next_button(session: Session) -> str:
    """The first word of the button that `next_step` leads to, or "" if there is none."""
    return _next(session)[0]


def _next(session: Session) -> tuple[str, str]:
    current, model = session.data.current, session.models.current
    if current is None:
        return "Open", NO_IMAGE
    if model is None and (question := _about_axes(session, current)):
        return "", question
    if session.models.is_live:
        return _while_live(session)
    if model is None:
        return ("Train", _about_training(session)) if _has_strokes(session) else ("Find", FIND)
    if (result := session.results.current) is None:
        return "Segment", f"Click Segment to find the lines in {current.image.name}."
    if model.is_starter and _has_strokes(session):
        return (
            "Train",
            "The starter has not learned from your labels. Click Train, or tick Live update.",
        )
    if model.is_starter:
        return "Measure", CORRECT
    if session.models.are_labels_newer:
        return "Train", "The labels have changed. Click Train, or tick Live update."
    if current.likely_kind() is Kind.TRUTH and result.scored is None:
        return "Measure", f"Click Evaluate to see its errors. {ONWARD}"
    return "Measure", f"{ONWARD} Save model is under More."


def _while_live(session: Session) -> tuple[str, str]:
    if obstacle := before_learning(session):
        return "", obstacle
    if not _has_strokes(session):
        return "", PAINT_MORE
    preset = session.settings.preset
    if preset != live_preset(session) or not preset.keeps_head(0):
        return (
            "Train",
            f"Paint where it is wrong. Train makes the '{preset.name}' model, not this one.",
        )
    entries = [entry for entry in session.data.training if entry.has_labels]
    truths = [pixels_of(e.labels) for e in entries if e.labels and not e.may_have_strokes]
    truth_pixels = sum(math.prod(truth.shape) for truth in truths)
    if len(truths) == len(entries) or not preset.keeps_head(truth_pixels):
        return "Train", "Paint where it is wrong. Train makes a fuller model from ground truth."
    if LiveUpdate.of(session).is_partial and session.results.current is None:
        return "Segment", "Paint where it is wrong. Once it is right, click Segment."
    return "Measure", "Paint where it is wrong. Once it is right, click Measure it."


def _has_strokes(session: Session) -> bool:
    for entry in (entry for entry in session.data.training if entry.has_labels):
        sample = None if entry.labels is None or entry.has_paths else glance(entry.labels)
        if sample is None or sample.any() or session.models.are_labels_newer:
            return True
    return False


def _about_axes(session: Session, entry: Entry) -> str:
    try:
        image_of(entry.image).settled()
    except LinearsegError:
        return "Name the axes under More > Images, such as ZCYX: Z depth, C channel, T time."
    if not entry.has_labels and channel_layers(session):
        return "If these layers are channels of one image, click Join channels."
    return ""


def _about_training(session: Session) -> str:
    if session.settings.preset.has_bank and session.settings.usable_bank is None:
        return "Click Train. It learns filters from your images first."
    return "Click Train to learn from your labels."
