"""A preset with less training, for work that does not need the best model."""

from __future__ import annotations

import math
from dataclasses import fields, is_dataclass, replace
from typing import Any


def shortened(settings: Any, share: float) -> Any:
    """`settings` with `share` of every `steps` and `samples` in it, at any depth."""
    if isinstance(settings, tuple):
        return tuple(shortened(item, share) for item in settings)
    if not is_dataclass(settings) or isinstance(settings, type):
        return settings
    values = {field.name: getattr(settings, field.name) for field in fields(settings)}
    changed = {
        name: math.ceil(value * share)
        if name in ("steps", "stroke_steps", "class_steps", "samples")
        else shortened(value, share)
        for name, value in values.items()
    }
    return replace(settings, **changed)
