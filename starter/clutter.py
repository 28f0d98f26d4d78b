"""What is in images and is no line: specks, cells, grains, edges and texture."""

import numpy as np
from scipy import ndimage

from .fields import between, smooth_noise


def texture(rng: np.random.Generator, side: int) -> np.ndarray:
    """Of unit variance: cloud, blurred noise, streaks, or grains with sharp edges."""
    kind = rng.choice(["cloud", "blurred", "streaks", "grains"], p=[0.45, 0.25, 0.1, 0.2])
    if kind == "cloud":
        return smooth_noise(rng, side, between(rng, 0.5, 2), slope=rng.uniform(0.6, 1.6))
    if kind == "grains":
        field = smooth_noise(rng, side, between(rng, 0.7, 2), slope=rng.uniform(0, 1))
        field = np.tanh(2 * (np.abs(field) - rng.uniform(0.8, 1.8))) * np.sign(field) + np.sign(
            field
        )
        return field / field.std()
    stretch = between(rng, 1.5, 3.5) if kind == "streaks" else 1
    return smooth_noise(rng, side, between(rng, 0.8, 8 / stretch), stretch)


def specks(rng: np.random.Generator, side: int) -> np.ndarray:
    """Dots of a few sizes, about 1 high."""
    picture = np.zeros((side, side), np.float32)
    for sigma in (between(rng, 0.5, 1.3), between(rng, 1.2, 3.5)):
        dots, count = np.zeros_like(picture), int(between(rng, 1, 500) / sigma**2)
        dots[*rng.integers(side, size=(2, count))] = np.exp(rng.normal(0, 0.6, count))
        picture += 2 * np.pi * sigma**2 * ndimage.gaussian_filter(dots, sigma, truncate=3)
    return picture


def bodies(
    rng: np.random.Generator, side: int, seats: list[np.ndarray], smallest: float
) -> tuple[np.ndarray, np.ndarray]:
    """Round, star-shaped or spindle-shaped cells about 1 high, and where they hide the lines.

    Some sit on one of `seats`, as a neuron's body does. All are wider than `smallest`.
    """
    picture, cover = np.zeros((2, side, side), np.float32)
    size = max(between(rng, 4.5, 16), smallest)
    grain = np.exp(between(rng, 0.05, 0.4) * smooth_noise(rng, side, between(rng, 0.8, 3)))
    for _ in range(int(between(rng, 2, 3 + 110 / size))):
        centre = rng.uniform(0, side, 2)
        if seats and rng.random() < 0.25:
            centre = seats[rng.integers(len(seats))]
        radius, length, angle = (
            size * between(rng, 0.6, 1.6),
            between(rng, 1.1, 5.5),
            rng.uniform(0, 7),
        )
        reach = 1.6 * radius * length
        low, high = (np.clip(centre + way * reach, 0, side).astype(int) for way in (-1, 1))
        box = tuple(map(slice, low, high))
        y, x = (grid - at for grid, at in zip(np.ogrid[box], centre, strict=True))
        u = (y * np.sin(angle) + x * np.cos(angle)) / (radius * length)
        v = (x * np.sin(angle) - y * np.cos(angle)) / radius + rng.normal(0, 0.2) * u * u
        # Below 2, the power points the ends.
        power = rng.uniform(1, 2) if length > 1.6 else 2
        distance = (np.abs(u) ** power + np.abs(v) ** power) ** (1 / power)
        lobes = np.abs(np.sin(rng.integers(3, 6) / 2 * np.arctan2(v, u) + rng.uniform(0, 7)))
        is_star = length < 2.2 and rng.random() < 0.5
        distance *= 0.65 + 0.7 * lobes**0.8 if is_star else 1 + between(rng, 0.02, 0.2) * lobes
        inside = np.clip((1 - distance) * between(rng, 1.5, max(2, radius)) + 0.3, 0, 1)
        nucleus = np.clip(4 - 7 * np.hypot(u * length**0.7, v), 0, 1)
        own = inside * (1 + rng.uniform(-0.8, 0.5) * nucleus) * np.exp(rng.normal(0, 0.7))
        picture[box] = np.maximum(picture[box], own)
        cover[box] = np.maximum(cover[box], np.clip((0.9 - distance) * radius, 0, 1))
    return picture * grain, cover


def patch(rng: np.random.Generator, side: int) -> np.ndarray:
    """From 0 to 1 across an edge: that of a large disc, or a winding one."""
    y, x = np.ogrid[:side, :side]
    if rng.random() < 0.6:
        radius, (cy, cx) = between(rng, 25, 120), rng.uniform(0, side, 2)
        depth = (
            radius - np.hypot(y - cy, x - cx) + between(rng, 0.3, 3) * smooth_noise(rng, side, 6)
        )
    else:
        depth = 40 * (smooth_noise(rng, side, 30) - rng.uniform(0, 1))
    return (0.5 + 0.5 * np.tanh(depth / between(rng, 0.7, 14))).astype(np.float32)


def padding(rng: np.random.Generator, side: int) -> np.ndarray:
    """True beyond a straight, turned or round edge of the picture."""
    y, x = (grid - side / 2 for grid in np.ogrid[:side, :side])
    beyond = np.zeros((side, side), bool)
    turn = rng.choice([0, rng.uniform(0, 7)])
    curve = rng.choice([0, 0, 1 / between(rng, 200, 1000)])
    for angle in turn + np.pi / 2 * rng.permutation(4)[: rng.integers(1, 3)]:
        c, s = np.cos(angle), np.sin(angle)
        beyond |= c * y + s * x + curve * (c * x - s * y) ** 2 > rng.uniform(0.05, 0.48) * side
    return beyond
