"""Feature extractors: each turns an image into a feature vector for any of its pixels."""

from .frangi import FrangiFeatures
from .plain import PlainFeatures
from .pooled import PooledFeatures
from .protocol import Extractor, Sampler
from .separable import SeparableFeatures
from .sparse import SparseFeatures
from .steerable import SteerableFeatures
from .steered import SteeredFeatures

EXTRACTORS: dict[str, type[Extractor]] = {
    PlainFeatures.kind: PlainFeatures,
    PooledFeatures.kind: PooledFeatures,
    SteeredFeatures.kind: SteeredFeatures,
    SparseFeatures.kind: SparseFeatures,
    SeparableFeatures.kind: SeparableFeatures,
    SteerableFeatures.kind: SteerableFeatures,
    FrangiFeatures.kind: FrangiFeatures,
}

__all__ = ["EXTRACTORS", "Extractor", "Sampler"]
