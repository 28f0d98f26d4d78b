"""Scores on images, one by one and pooled."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property

from ...core.metrics.centrelines import Overlap
from ...core.metrics.curves import Curve

POOLED = "all images"
GROUP_NAMES = {False: "other images", True: "training images"}


@dataclass(frozen=True)
class ImageScores:
    """`overlap` is at the threshold. It is None with scribbles, and until it is worked out."""

    name: str
    curve: Curve
    overlap: Overlap | None = None
    is_trained_on: bool = False

    @classmethod
    def pooled(cls, name: str, images: Sequence[ImageScores]) -> ImageScores:
        overlaps = [image.overlap for image in images if image.overlap]
        overlap = Overlap.pooled(overlaps) if len(overlaps) == len(images) else None
        curve = Curve.pooled([image.curve for image in images])
        return cls(name, curve, overlap, all(image.is_trained_on for image in images))

    def figures(self, threshold: float) -> dict[str, float]:
        """The columns of every table of scores."""
        scores = self.curve.at(threshold)
        rates = {name: getattr(scores, name) for name in ("f1", "precision", "recall", "fpr")}
        return {
            "auc": self.curve.auc,
            **rates,
            **asdict(scores),
            **(self.overlap or Overlap()).scores,
        }


@dataclass(frozen=True)
class ModelScores:
    name: str
    threshold: float
    images: tuple[ImageScores, ...]

    @cached_property
    def pooled(self) -> ImageScores:
        return ImageScores.pooled(POOLED, self.images)

    @cached_property
    def groups(self) -> list[ImageScores]:
        """The images pooled by whether they were trained on. The more honest group is first."""
        groups = {
            name: [image for image in self.images if image.is_trained_on == is_trained_on]
            for is_trained_on, name in GROUP_NAMES.items()
        }
        return [ImageScores.pooled(name, images) for name, images in groups.items() if images]
