"""What the spot checks in a folder's record say of each group's means, and checks.csv."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Hashable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ...core.checking.correcting import Population, sizing_of
from ...core.checking.fields import COVERED, JUNCTIONS, LENGTH, VALID
from ...core.checking.sampling import Estimate
from ...io.names import natural_order
from ...io.results.digests import fingerprint
from ...io.results.journal import entries_in
from ...io.results.listing import Listed, list_results, number_in
from ...io.results.outputs import CHECKS, outdated
from ...io.results.run_file import RunFile
from ...io.results.study import StudyRecord, as_key
from ...io.results.tables import write_table
from ...io.work.checks import Answer, CheckRecord, FieldDraw, Tallied
from ..plots.branch_plots import unit_of
from .means import ASCII, IMAGE, Sample, sample_of, units_of, usual_unit

TOTAL_LENGTH, MEAN_WIDTH, FRACTION = "total_length", "mean_width", "fraction"
_FIGURES = TOTAL_LENGTH, "length_density", FRACTION, MEAN_WIDTH, "junctions"
# Each of these is a column of summary.csv divided by another.
_QUOTIENTS = {
    "junction_density": ("junctions", "field_size"),
    "length_per_cell": (TOTAL_LENGTH, "cells"),
    "junctions_per_cell": ("junctions", "cells"),
}
# The column of the tally that each figure is made from, and the column that it is divided by.
_TOTALS = {
    TOTAL_LENGTH: (LENGTH, ""),
    "length_density": (LENGTH, "field_size"),
    FRACTION: (COVERED, ""),
    "junctions": (JUNCTIONS, ""),
    "junction_density": (JUNCTIONS, "field_size"),
    "length_per_cell": (LENGTH, "cells"),
    "junctions_per_cell": (JUNCTIONS, "cells"),
}
_STATE = TOTAL_LENGTH, MEAN_WIDTH, "junctions", FRACTION, "field_size", "prune"


@dataclass(frozen=True, eq=False)
class Figure:
    """A group's figure as it was `measured`, and its `corrected` mean, NaN if unchecked."""

    name: str
    unit: str
    measured: Sample
    corrected: Estimate

    @property
    def with_spread(self) -> Estimate:
        """The corrected mean, with the error that the spread between images or wells adds.

        That spread is known only as measured, so it is scaled up where the mean was.
        """
        measured, corrected = self.measured.estimate, self.corrected
        factor = max(1, corrected.value / measured.value) if measured.value else 1
        return corrected.with_error(factor**2 * measured.variance, measured.degrees)


@dataclass(frozen=True, eq=False)
class Group:
    """The `results` of a group that are not excluded and can be compared, and their `units`.

    `tallies` has one for each result, or is empty if any mask has changed since its fields were
    counted. `answers` are those of the whole study.
    """

    name: str
    results: list[Listed]
    units: dict[str, Hashable]
    tallies: list[Tallied]
    answers: list[Answer]
    draw: FieldDraw

    @property
    def key(self) -> str:
        """What tells this from a group of the same name whose unit or dimensions differ."""
        return " ".join([self.name, *map(self.results[0].text, ("unit", "dimensions"))])

    @cached_property
    def places(self) -> list[tuple[int, int]]:
        """The index of the result and of the field in it, for each field of the `population`."""
        fields = (np.flatnonzero(one.tally[:, VALID]).tolist() for one in self.tallies)
        return [(image, index) for image, own in enumerate(fields) for index in own]

    @cached_property
    def population(self) -> Population | None:
        """The group's fields with their answers, or None if they have not been counted."""
        if not self.places:
            return None
        taught = {(one.image, one.index): one for one in self.answers if one.has_taught}
        given = {(one.identity, one.index): one for one in self.answers}
        measured = np.concatenate([one.tally for one in self.tallies])
        randoms = np.concatenate([self._randoms(one) for one in self.tallies])
        is_field = measured[:, VALID] > 0
        measured, randoms = measured[is_field], randoms[is_field]
        mended, is_known = np.full_like(measured, np.nan), np.zeros(len(measured), bool)
        for row, (image, index) in enumerate(self.places):
            own = self.tallies[image]
            if answer := given.get((own.identity, index)):
                # A person judged the mask, so edits of its centrelines since then still count.
                edits = measured[row] - answer.measured if answer.is_by_hand else 0
                mended[row] = np.add(answer.mended, edits)
            elif answer := taught.get((own.image, index)):
                mended[row], is_known[row] = answer.mended, True
        return Population(
            images=np.array([image for image, _ in self.places]),
            scales=np.array([one.scale for one in self.tallies]),
            measured=measured,
            mended=mended,
            randoms=randoms,
            sizing=np.array(self.draw.sizings.get(self.key, sizing_of(measured))),
            is_known=is_known,
        )

    @property
    def count(self) -> int:
        """The number of fields that the correction rests on."""
        return self.population.count if self.population else 0

    @cached_property
    def counted(self) -> list[Answer]:
        """The answers of those fields."""
        given = {(one.identity, one.index): one for one in self.answers}
        rows = self.population.order[: self.count] if self.population else ()
        places = (self.places[row] for row in rows)
        return [given[self.tallies[image].identity, index] for image, index in places]

    @cached_property
    def figures(self) -> dict[str, Figure]:
        """Each figure that the group has, by its name. Those per cell need cells."""
        first = self.results[0]
        length, is_stack = first.text("unit").replace("um", "µm"), first.number("dimensions") == 3
        figures = {}
        for name in (*_FIGURES, *_QUOTIENTS):
            if name == "junction_density" and name not in first.summary[0]:
                continue
            values = {one.name: [[_value(one, name)]] for one in self.results}
            if (measured := sample_of(self.name, values, 0, self.units)).images:
                unit = unit_of(name.removesuffix("_per_cell"), length, is_stack)
                figures[name] = Figure(name, unit, measured, self.corrected(name, self.population))
        return figures

    def corrected(self, name: str, population: Population | None) -> Estimate:
        """Estimate the true mean of the figure `name` from the group's `population`."""
        if population is None:
            return Estimate(math.nan, math.nan, 1)
        numbers = {unit: number for number, unit in enumerate(dict.fromkeys(self.units.values()))}
        units = np.array([numbers[self.units[one.name]] for one in self.results])
        if name == MEAN_WIDTH:
            return population.mean_width(units)
        column, divisor = _TOTALS[name]
        if column == COVERED:
            divisors = np.array([one.tally[:, VALID].sum() for one in self.tallies])
        else:
            divisors = np.array([one.number(divisor) if divisor else 1 for one in self.results])
        factors = (population.scales if column == LENGTH else 1) / np.where(
            divisors > 0, divisors, np.nan
        )
        return population.mean_total(column, factors, units)

    def _randoms(self, tallied: Tallied) -> np.ndarray:
        """Return a random number for each field of a mask, whatever else is in the study."""
        rng = np.random.default_rng([self.draw.seed, int(tallied.identity, 16)])
        return rng.random(len(tallied.tally))


@dataclass(frozen=True, eq=False)
class Checks:
    """A study's `groups`, with means for each `per`. It `is_stale` if none of its answers holds."""

    groups: list[Group]
    per: str
    draw: FieldDraw
    is_stale: bool

    @classmethod
    def of(cls, folder: Path, per: str | None = None) -> Checks:
        """Read the checks in `folder`. By default, means are over what its report's are."""
        results = [one for one in list_results(folder) if one.summary]
        per = per or _chosen_unit(folder, results[0].summary[0] if results else {})
        # Rows are named after their masks if those were measured by a run of their own.
        by_row = units_of(folder, per)
        units = {one.name: by_row[row] for one in results if (row := one.text(IMAGE)) in by_row}
        record = CheckRecord(StudyRecord(folder))
        draw, answers, tallies = record.draw() or FieldDraw(), record.answers(), record.tallies()
        contents, members = contents_in(folder), defaultdict(list)
        for one in (one for one in results if one.name in units):
            members[one.group, one.text("unit"), one.text("dimensions")].append(one)
        groups = []
        for key in sorted(members, key=lambda key: (natural_order(key[0]), key)):
            own = [
                tallied
                for one in members[key]
                if (tallied := tallies.get(as_key(one.mask)))
                and tallied.figures == state_of(one.summary[0], contents.get(one.mask, ""))
            ]
            own = own if len(own) == len(members[key]) else []
            groups.append(Group(key[0], members[key], units, own, answers, draw))
        is_stale = bool(answers) and not any(group.count for group in groups)
        return cls(groups, per, draw, is_stale)

    @property
    def count(self) -> int:
        """The number of fields that count, in all groups."""
        return sum(group.count for group in self.groups)

    def rows(self) -> list[dict[str, Any]]:
        """Return the rows of checks.csv."""
        return [
            {
                "group": group.name,
                "figure": figure.name,
                "measured": figure.measured.mean,
                "corrected": figure.corrected.value,
                **dict(zip(("low", "high"), figure.corrected.interval, strict=True)),
                "fields": group.count,
                "unit": figure.unit.translate(ASCII),
                "per": self.per,
                "dimensions": int(group.results[0].number("dimensions")),
            }
            for group in self.groups
            for figure in group.figures.values()
        ]

    def write(self, folder: Path) -> None:
        """Write checks.csv."""
        write_table(folder / CHECKS, self.rows())
        outdated(folder / CHECKS).unlink(missing_ok=True)


def _chosen_unit(folder: Path, columns: Collection[str]) -> str:
    """Return what means are taken over: the latest choice of a run or a report, if there is one."""
    if (chosen := StudyRecord(folder).fact("per")) in columns:
        return chosen
    run = RunFile.of_tables(folder)
    return (run.settings.get("per") if run else None) or usual_unit(columns)


def contents_in(folder: Path) -> dict[str, str]:
    """Return the hash of each image that the record knows, by the name of its mask."""
    entries = entries_in(StudyRecord(folder))
    return {one.mask: one.first_content or one.content for one in entries if one.place == "here"}


def state_of(figures: dict[str, Any], content: str) -> str:
    """Hash the `figures` of a mask, as summary.csv rounds them, with its image's `content`."""
    return fingerprint([content, *(f"{number_in(figures[name]):.9g}" for name in _STATE)])


def _value(result: Listed, name: str) -> float:
    if name not in _QUOTIENTS:
        return result.number(name)
    above, below = map(result.number, _QUOTIENTS[name])
    return above / below if below else math.nan
