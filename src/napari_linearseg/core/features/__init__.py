"""Feature extractors: each turns an image into a feature vector for any of its pixels."""

from .plain import PlainFeatures
from .pooled import PooledFeatures
from .protocol import Extractor, Sampler
from .steered import SteeredFeatures

EXTRACTORS: dict[str, type[Extractor]] = {
    PlainFeatures.kind: PlainFeatures,
    PooledFeatures.kind: PooledFeatures,
    SteeredFeatures.kind: SteeredFeatures,
}

__all__ = ["EXTRACTORS", "Extractor", "Sampler"]
