"""Bringing the records of older files up to the present format.

The numbers here were constants in the release that wrote those files. They never change, whatever
becomes of today's defaults.
"""

from collections.abc import Callable
from typing import Any

VERSION = 2

Record = dict[str, Any]


def upgraded(record: Record, holds: str, version: int) -> Record:
    for steps in _STEPS[version - 1 :]:
        if holds in steps:
            steps[holds](record)
    return record


def _model_1(model: Record) -> None:
    model["normalisation"] = {
        "plane_knee": 0.5 if model["layout"].pop("is_logarithmic", False) else None,
        "stack_knee": 0.2,
        "curve": "asinh",
        "floor_quantile": 0.01,
        "measured_pixels": 2**24,
        "rim": 4,
        "fill_levels": 6,
        "zoom_tolerance": 1.05,
        "padding_side": 0,
        "outliers": 0,
        "is_flattened": False,
    }
    model["field_of_view"] = {"source": "whole", "edge": 0.08, "least_left_out": None}
    model["origin"] = {"preset": model.pop("preset", "")}
    model["training_summary"] = model.pop("likeness", None)
    constants = {"pooled": {"knee": 0.1}, "steered": {"seam": 0.3}, "frangi": {"floor": 1e-7}}
    stages: list[Record] = []
    for stage in model["stages"]:
        stage["extractor"] |= constants.get(stage["extractor"]["kind"], {})
        gate, share, sigma = stage.pop("gate"), stage.pop("share"), stage.pop("smoothing")
        squashing = {"height": 2.0, "width": 3.0, "shift": 1.0}
        context = {"gate": gate, "share": share, "fade": 1.0, "squashing": squashing}
        own = {"kind": "context", **context} if stages else {"kind": "pixel"}
        stages.append(stage | own | {"outside": -20.0})
        if sigma:
            stages.append({"kind": "smoothing", "sigma": sigma, "offset": 0.0})
    model["stages"] = stages


def _project_1(project: Record) -> None:
    if project["model"] is not None:
        _model_1(project["model"])
    layers = [*project["images"], *project["spare"]]
    for image in project["images"]:
        image["field_of_view"] = image.pop("mask")
        if image["link"] is not None:
            image["link"]["as_stored"] = True
        layers += filter(None, (image["labels"], image["field_of_view"], image["paths"]))
    for layer in layers:
        layer["info"] = layer.pop("look")
        if layer["info"]["notes"].get("linearseg_purpose") == "mask":
            layer["info"]["notes"]["linearseg_purpose"] = "field_of_view"


# What takes each kind of file from version 1 to 2, and so on. They change the record in place.
_STEPS: list[dict[str, Callable[[Record], None]]] = [{"model": _model_1, "project": _project_1}]
