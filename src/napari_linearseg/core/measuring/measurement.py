"""What was measured of one plane or stack, and its tables."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial

import numpy as np

from ..classes import UNKNOWN_CLASS, Classes
from ..data.image import Place
from ..data.spacing import steps_of
from ..data.tiling import nearest_pixels
from ..data.volume import Volume
from ..errors import with_option
from ..guesses import say_guess
from .analyses.findings import Findings, largest_of, mean_of
from .analyses.footprint import Footprint
from .analyses.meshes import meshes_of
from .analyses.objects import most_of_each_piece, piece_figures, pixels_of_pieces, regions_of_pieces
from .cells.arbors import NONE, Arbors, Origins, origins_of
from .cells.bodies import Bodies
from .cells.somas import NO_SOMAS, Somas
from .cells.trees import as_trees
from .centrelines import Centrelines
from .edits import Edit, Gap
from .figures.branches import branch_figures, intensities
from .figures.cells import cell_figures, sholl_profiles, touches_border
from .figures.contrast import UNKNOWN_STAIN, Stain, contrast_along
from .figures.fibres import alignment_figures, ends_at_edge, fibre_figures
from .figures.forks import Daughters, fork_angles
from .figures.profiles import Profiles
from .figures.regions import BranchIndex, PlaceIndex, Region
from .figures.summary import Contains, centreline_figures, weighted_mean
from .following.fibres import fibres_of
from .following.passages import passages_of
from .morphology.binary_image import BinaryImage
from .parts import merged, part_of
from .settings import NO_CLEAN_UP, CleanUp

Columns = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Measurement:
    """The centrelines of one plane or stack, and all that its tables are made from.

    `spacing` is along Z, Y and X in `unit`. `field` counts the pixels in the field of view, and
    `covered` those in the mask: of no class, and then of each of the `classes`.

    `is_edited` is about the mask. The centrelines have had the `edits`, and so many
    `unplaced_edits` found nothing to change. `gaps` are those that connecting weighed.
    A tracing that knows no image has no `shape` and an arbitrary `spacing`, and `has_pixels` is
    false. `bodies` is None unless roots were asked for. `somas` are those that a tracing marks.

    `analyses` names those of `ANALYSES` that were asked for. With any, a mask has a `footprint`.
    With a tree, the `centrelines` are that, and `looped` are those that it was made of. If it
    `has_guessed_somas`, its `bodies` were found in the mask, and a cell may have none.
    """

    name: str
    time: int
    centrelines: Centrelines
    is_stack: bool
    spacing: np.ndarray
    unit: str
    covered: tuple[int, ...] = (0,)
    field: int = 0
    clean_up: CleanUp = NO_CLEAN_UP
    shape: tuple[int, ...] | None = None
    place: Place | None = None
    classes: Classes = ()
    bodies: Bodies | None = None
    regions: tuple[Region, ...] = ()
    image: Volume | None = None
    stain: Stain = UNKNOWN_STAIN
    profiles: Profiles | None = None
    is_edited: bool = False
    gaps: tuple[Gap, ...] = ()
    edits: tuple[Edit, ...] = ()
    unplaced_edits: int = 0
    has_pixels: bool = True
    somas: Somas = NO_SOMAS
    analyses: tuple[str, ...] = ()
    footprint: Footprint | None = None
    looped: Centrelines | None = None
    has_guessed_somas: bool = False

    @property
    def steps(self) -> np.ndarray:
        """The factors (3,) from pixel indices along Z, Y and X to the centrelines' points."""
        return steps_of(self.spacing)

    @property
    def scale(self) -> float:
        """The length of a finest pixel in `unit`."""
        return float(self.spacing.min())

    @property
    def has_cells(self) -> bool:
        """Whether cell bodies were looked for or traced, or a root or a tree is asked for."""
        has_roots = bool(len(self.somas.radii) + len(self.centrelines.roots))
        return self.bodies is not None or has_roots or self.looped is not None

    @property
    def network(self) -> Centrelines:
        """The centrelines with all their loops, which are what edits change."""
        return self.looped or self.centrelines

    def with_network(self, network: Centrelines) -> Measurement:
        """Return the measurement of `network`, or of its trees if those are asked for."""
        if "tree" not in self.analyses:
            return replace(self, centrelines=network)
        drawn = [edit.path for edit in self.edits if edit.kind in ("join", "accept")]
        middles = [np.add(path[len(path) // 2], path[(len(path) - 1) // 2]) / 2 for path in drawn]
        joins = np.reshape(middles, (-1, 3)) * self.steps
        contrast_of = partial(contrast_along, steps=self.steps, image=self.image, stain=self.stain)
        finds_roots = self.has_guessed_somas or (self.bodies is None and not len(self.somas.radii))
        trees = as_trees(network, self._origins_of, contrast_of, joins, finds_roots)
        if len(trees.roots) > len(network.roots):
            guess = "A tree that has no root and no soma starts at its thickest end."
            say_guess(with_option(guess, "roots"))
        return replace(self, centrelines=trees, looped=network)

    def in_pixels(self, points: np.ndarray) -> np.ndarray:
        """Convert the centrelines' `points` (..., 3) to pixel indices, with no Z in a plane.

        A tracing that knows no pixel size keeps its own coordinates.
        """
        places = points / self.steps if self.has_pixels else points * self.scale
        return places[..., int(not self.is_stack) :]

    @cached_property
    def arbors(self) -> Arbors:
        """The branches as a tree for each cell."""
        origins = self._origins_of(self.centrelines)
        if self.looped is not None:
            return Arbors.of_trees(origins)
        return Arbors.grown(origins, passages_of(origins.centrelines))

    def _origins_of(self, centrelines: Centrelines) -> Origins:
        bodies = self.bodies or Bodies()
        return origins_of(centrelines, bodies, self.somas, self.steps, not self.is_stack)

    @cached_property
    def branches(self) -> Columns:
        """The columns of branches.csv, with a row for each branch. NaN is an undefined figure."""
        centrelines, columns = self.centrelines, branch_figures(self.centrelines, self.scale)
        if self.classes:
            columns["class"] = np.array(self._class_names)[centrelines.branch_classes]
        if self.has_cells:
            arbors = self.arbors
            # A branch that a root splits goes by its longer part.
            order = np.lexsort([-arbors.centrelines.lines.lengths, arbors.centrelines.ids])
            rows = order[np.searchsorted(arbors.centrelines.ids[order], centrelines.ids)]
            orders, strahlers, distances = arbors.ranks[:, rows]
            columns |= {
                "cell": np.append(arbors.numbers, np.nan)[arbors.cells[rows]],
                "branch_order": orders,
                "strahler": strahlers,
                "distance_from_root": self.scale * distances,
            }
        columns |= intensities(centrelines, self.steps, self.image) if self.image else {}
        return columns | self._fwhms

    @cached_property
    def _fwhms(self) -> Columns:
        """Each branch's width in the image, in `unit`. There is no column without the image."""
        widths = self.profiles.widths(self.centrelines, self.steps) if self.profiles else {}
        return {name: self.scale * column for name, column in widths.items()}

    @cached_property
    def cells(self) -> Columns:
        """The columns of cells.csv, with a row for each cell."""
        arbors, bodies = self.arbors, self.bodies or Bodies()
        sizes = np.pad(bodies.sizes, (0, len(arbors.numbers) - len(bodies.sizes)))
        touches = np.full(len(sizes), "")
        if self.shape is not None:
            touches = np.where(touches_border(arbors, bodies, self.shape, self.steps), "yes", "no")
        axes = "zyx" if self.is_stack else "yx"
        centres = zip(axes, self.in_pixels(arbors.centres).T, strict=True)
        return cell_figures(arbors, self.scale) | {
            "body_size": np.where(sizes > 1, sizes * self._pixel_size, np.nan),
            "touches_border": touches,
            **dict(centres),
        }

    def sholl(self, step: float) -> Columns:
        """Return the columns of sholl.csv, for radii that are `step` apart in `unit`."""
        return sholl_profiles(self.arbors, step, self.scale)

    @property
    def findings(self) -> dict[str, Findings]:
        """What each of the `analyses` gives, by its name."""
        return {name: getattr(self, name) for name in self.analyses}

    @cached_property
    def tree(self) -> Findings:
        """The totals of all cells' trees, and their branches."""
        arbors, cells = self.arbors, self.cells
        totals = {
            "tree_length": float(cells["total_length"].sum()),
            "forks": int(cells["branch_points"].sum()),
            "tips": int(cells["tips"].sum()),
        }
        return Findings({}, totals, lines=arbors.centrelines.lines, cells=arbors.cells)

    @cached_property
    def fibres(self) -> Findings:
        """The whole fibres, and their alignment."""
        edits = [edit.path for edit in self.edits if edit.kind in ("split_fibre", "join_fibres")]
        fibres = fibres_of(self.network, [np.array(path) * self.steps for path in edits])
        columns = fibre_figures(fibres, self.scale)
        columns["touches_border"] = np.full(len(fibres.lines), "")
        if self.footprint is not None:
            is_at_edge = ends_at_edge(fibres, self.footprint.outside, self.steps)
            columns["touches_border"] = np.where(is_at_edge, "yes", "no")
        if self.classes:
            columns["class"] = np.array(self._class_names)[fibres.branch_classes]
        lengths = columns["length"]
        totals = {
            "fibres": len(lengths),
            "median_fibre_length": float(np.median(lengths)) if len(lengths) else math.nan,
            **{f"mean_{name}": mean_of(columns[name]) for name in ("straightness", "curvature")},
            **alignment_figures(fibres.lines, self.is_stack),
        }
        return Findings(columns, totals, lines=fibres.lines)

    @cached_property
    def meshes(self) -> Findings:
        """The areas that the lines enclose, and the distances to the lines."""
        assert self.footprint is not None
        if self.is_stack:
            say_guess("Lines in a stack enclose no areas, so only distances to them are measured.")
        binary = BinaryImage(self.footprint.under(self.network, self.steps), self.steps)
        return meshes_of(binary, self.footprint.outside, self.centrelines, self.scale)

    @cached_property
    def pieces(self) -> Findings:
        """The connected pieces, each with the class, cell and region that have most of it."""
        assert self.footprint is not None
        centrelines, mask = self.centrelines, self.footprint.under(self.network, self.steps)
        if self.footprint.bodies is not None:
            mask &= ~self.footprint.bodies.covered()
        pixels = pixels_of_pieces(mask, centrelines, self.steps)
        columns = piece_figures(pixels, centrelines, self.steps, self.scale)
        if self.classes:
            numbers = most_of_each_piece(centrelines, centrelines.classes)
            columns["class"] = np.array(self._class_names)[numbers]
        if self.has_cells:
            cells = np.nan_to_num(self.branches["cell"]).astype(int)
            numbers = most_of_each_piece(centrelines, cells[centrelines.lines.owners])
            columns["cell"] = np.where(numbers > 0, numbers, np.nan)
        if self.regions:
            columns["region"] = regions_of_pieces(centrelines, self.regions, self.steps, mask.shape)
        sizes = columns["volume" if self.is_stack else "area"]
        totals = {
            "pieces": len(sizes),
            "oval_pieces": int((columns["shape"] == "oval").sum()),
            "mean_piece_length": mean_of(columns["length"]),
            "mean_piece_size": mean_of(sizes),
            "largest_piece_size": largest_of(sizes),
        }
        return Findings(columns, totals, pixels)

    @cached_property
    def summary(self) -> dict[str, float]:
        """The figures of the row in summary.csv, with the clean-up and the counts of edits."""
        return self.figures() | {
            **asdict(self.clean_up),
            "edits": len(self.edits),
            "unplaced_edits": self.unplaced_edits,
        }

    @property
    def shown_classes(self) -> dict[str, int]:
        """The number of each class by its name, and 0 for the unknown class if anything has it."""
        has_unknown = self.covered[0] or not self.centrelines.branch_classes.all()
        numbers = list(range(1, len(self.classes) + 1))
        if has_unknown and self.classes:
            numbers.append(0)
        return {self._class_names[number]: number for number in numbers}

    def figures(self, number: int | None = None, region: Region | None = None) -> dict[str, float]:
        """Return the totals in `unit`, limited to the class `number` and the `region` if given."""
        contains = None if region is None else self._contains(region)
        centrelines = self.centrelines if number is None else self._class_centrelines[number]
        if region is not None:
            centrelines = self._branch_indices[number].around(region)
        angles = fork_angles(centrelines, self._daughters)
        figures = centreline_figures(centrelines, angles, self.scale, contains)
        covered, pixels = (region or self).covered, (region or self).field
        size, length = pixels * self._pixel_size, figures["total_length"]
        filled = sum(covered) if number is None else covered[number]
        return figures | {
            "fraction": filled / pixels if pixels else math.nan,
            "length_density": length / size if size else math.nan,
            "field_size": size,
            "dimensions": 3 if self.is_stack else 2,
            **self._cell_totals(number, region),
            **self._mean_fwhms(number, region),
        }

    def _mean_fwhms(self, number: int | None, region: Region | None) -> dict[str, float]:
        if not self._fwhms:
            return {}
        lines = self.centrelines.lines
        points = slice(None) if region is None else self._point_index.inside(region)
        owners, lengths = lines.owners[points], np.linalg.norm(lines.steps[points], axis=1)
        lengths *= number is None or self.centrelines.branch_classes[owners] == number
        return {f"mean_{n}": weighted_mean(own[owners], lengths) for n, own in self._fwhms.items()}

    @cached_property
    def _point_index(self) -> PlaceIndex:
        assert self.shape is not None
        return PlaceIndex(self.centrelines.lines.points / self.steps, self.shape)

    def _cell_totals(self, number: int | None, region: Region | None) -> dict[str, float]:
        if not self.has_cells:
            return dict.fromkeys(("cells", "unassigned_length"), math.nan)
        arbors, count = self.arbors, len(self.arbors.numbers)
        lines, classes = arbors.centrelines.lines, arbors.centrelines.branch_classes
        if region is None:
            points = np.arange(len(lines.points))
        else:
            points, centres = (index.inside(region) for index in self._cell_indices)
            count = len(centres)
        is_free = arbors.cells[lines.owners[points]] == NONE
        is_free &= number is None or classes[lines.owners[points]] == number
        length = float(np.linalg.norm(lines.steps[points[is_free]], axis=1).sum())
        return {"cells": count, "unassigned_length": self.scale * length}

    @cached_property
    def _cell_indices(self) -> list[PlaceIndex]:
        """The indices of the middles of the arbors' steps, and of the cells' centres."""
        assert self.shape is not None
        places = self.arbors.centrelines.lines.middles, self.arbors.centres
        return [PlaceIndex(some / self.steps, self.shape) for some in places]

    @cached_property
    def _branch_indices(self) -> dict[int | None, BranchIndex]:
        """The index of each class's branches by its number, and under None that of all."""
        assert self.shape is not None
        parts: dict[int | None, Centrelines] = {None: self.centrelines}
        parts.update(enumerate(self._class_centrelines if self.classes else ()))
        return {key: BranchIndex(part, self.steps, self.shape) for key, part in parts.items()}

    def _contains(self, region: Region) -> Contains:
        assert self.shape is not None
        shape = self.shape
        return lambda points: region.contains(nearest_pixels(points / self.steps, shape))

    @cached_property
    def _class_centrelines(self) -> list[Centrelines]:
        """The centrelines of each class, from 0.

        A line that only crossed another class is whole.
        """
        numbers = self.centrelines.branch_classes[self.centrelines.lines.owners]
        count = len(self.classes) + 1
        return [merged(part_of(self.centrelines, numbers == n)) for n in range(count)]

    @cached_property
    def _daughters(self) -> Daughters | None:
        return Daughters.of(self.arbors) if self.has_cells else None

    @property
    def _class_names(self) -> list[str]:
        return [UNKNOWN_CLASS, *(kind.name for kind in self.classes)]

    @property
    def _pixel_size(self) -> float:
        return float(np.prod(self.spacing[int(not self.is_stack) :]))
