"""A folder of measurements: each mask's own rows and files, and the tables that they add up to."""

from __future__ import annotations

import json
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np

from ...core.measuring.measurement import Measurement
from ...io.atomic import atomic_path
from ...io.groups import GROUP, RENAMED
from ...io.results.decisions import Decision
from ...io.results.outputs import BRANCHES, OVERLAY, SUMMARY, TABLES, outdated, stored
from ...io.results.tables import write_table
from ...io.vectors.geojson import write_geojson
from ...io.vectors.swc.centrelines import write_swc
from .settings import MeasureSettings
from .tables import Row, Tables, rows_of

_ROWS = ".npz"


@dataclass(frozen=True)
class Receipt:
    """What was kept of a mask: by which `recipe`, each table's `columns`, and the `files` made."""

    recipe: str
    columns: dict[str, list[str]]
    files: list[str]
    guesses: list[str]

    @classmethod
    def kept_in(cls, folder: Path, key: str) -> Receipt | None:
        failures = OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile
        with suppress(*failures), np.load(stored(folder, key, _ROWS)) as arrays:
            return cls(**json.loads(arrays["receipt"].item()))
        return None


@dataclass(frozen=True)
class Heading:
    """What the rows of the mask `key` say besides their figures."""

    name: str
    key: str
    groups: Mapping[str, str] = field(default_factory=lambda: {GROUP: ""})
    unlike: str = ""
    decision: Decision = field(default_factory=Decision)

    def marks(self, table: str, taken: Sequence[str]) -> dict[str, str]:
        """A column of the user's gets another name if it is one of those `taken`."""
        own = {"unlike_training": self.unlike, **self.decision.marks}
        theirs = {
            name + RENAMED * (name in own or name in taken or name == "image"): text
            for name, text in self.groups.items()
        }
        if table == BRANCHES:
            return {GROUP: theirs[GROUP]}
        return theirs | (own if table == SUMMARY else {"excluded": own["excluded"]})


@dataclass(frozen=True, eq=False)
class Measured:
    """All that comes of one mask. `overlay` is a JPEG."""

    found: Sequence[Measurement]
    tables: Tables
    overlay: bytes | None = None

    def keep(
        self,
        folder: Path,
        key: str,
        stem: str,
        settings: MeasureSettings,
        recipe: str = "",
        guesses: Sequence[str] = (),
    ) -> Receipt:
        """Its rows come last, so a mask that has them is finished."""
        files = list(self._write_centrelines(folder, stem, settings))
        for name in files:
            outdated(folder / name).unlink(missing_ok=True)
        if self.overlay is not None:
            with atomic_path(stored(folder, key, OVERLAY)) as partial:
                partial.write_bytes(self.overlay)
        columns = {name: list(table.dtype.names or ()) for name, table in self.tables.items()}
        receipt = Receipt(recipe, columns, files, list(guesses))
        with atomic_path(stored(folder, key, _ROWS)) as partial:
            arrays = {"receipt": np.array(json.dumps(asdict(receipt))), **self.tables}
            np.savez_compressed(partial, allow_pickle=False, **arrays)
        return receipt

    def without_pixels(self) -> Measured:
        return replace(self, found=[replace(one, image=None, regions=()) for one in self.found])

    def _write_centrelines(
        self, folder: Path, stem: str, settings: MeasureSettings
    ) -> Iterator[str]:
        branches = self.tables[BRANCHES]
        for one in self.found:
            own = stem + f"_t{one.time}" * (len(self.found) > 1)
            if settings.swc:
                write_swc(folder / (name := f"{own}_centrelines.swc"), one)
                yield name
            for index, cell in enumerate(
                one.arbors.numbers if settings.swc and one.has_cells else ()
            ):
                write_swc(folder / (name := f"{own}_cell_{cell}.swc"), one, index)
                yield name
            if settings.geojson:
                rows = list(rows_of(branches[branches["time"] == one.time], one.name, {}))
                write_geojson(folder / (name := f"{own}_centrelines.geojson"), one, rows)
                yield name


def write_tables(folder: Path, kept: Sequence[tuple[Heading, Receipt]]) -> None:
    """From what is kept of each mask, one at a time."""
    taken = list({name for _, one in kept for names in one.columns.values() for name in names})

    def rows(table: str) -> Iterator[Row]:
        for heading in (heading for heading, one in kept if table in one.columns):
            with np.load(stored(folder, heading.key, _ROWS)) as arrays:
                yield from rows_of(arrays[table], heading.name, heading.marks(table, taken))

    for table in TABLES:
        figures = dict.fromkeys(name for _, one in kept for name in one.columns.get(table, ()))
        if figures:
            columns = ["image", *figures, *kept[0][0].marks(table, taken)]
            write_table(folder / table, rows(table), columns)
            outdated(folder / table).unlink(missing_ok=True)
