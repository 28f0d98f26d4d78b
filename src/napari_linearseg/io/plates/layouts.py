"""Tables that say what is in each well: as a list of wells, or laid out as the plate is."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...core.errors import require
from ...core.guesses import say_guess
from ..sheets import listed
from .wells import ROWS, Site, Well, parse_well, well_at

Sheet = list[list[str]]
_ENDING = r"[\W_]*(id|name|no|nr|number|index|position|barcode)?\W*"
_PLATE, _ROW, _COLUMN = "plate|barcode", r"(well\W?)?row", r"(well\W?)?col(umn)?"


@dataclass(frozen=True)
class _Entry:
    """The `cells` for a well, by heading. An empty `plate` or `site` means every one."""

    plate: str
    well: Well
    site: str
    cells: dict[str, str]


def is_heading(word: str, cell: str) -> bool:
    """Return whether `cell` heads a column of what `word` matches, as "Well ID" does for well."""
    return bool(re.fullmatch(rf"(metadata_)?({word})s?{_ENDING}", cell.casefold()))


def is_plate_heading(cell: str) -> bool:
    """Return whether `cell` heads a column of plates."""
    return is_heading(_PLATE, cell)


def rows_by_well(
    sheet: Sheet, path: Path, sites: Mapping[str, Site]
) -> tuple[list[str], dict[str, dict[str, str]]] | None:
    """Return the table's other headings, and the row of each image that `sites` has by name.

    The result is None if the table names no wells.
    """
    plates = sorted({site.plate for site in sites.values()})
    top = next((i for i, row in enumerate(sheet) if _numbered(row) or _well_reader(row)), None)
    if top is None or _numbered(sheet[top]):
        entries = list(_laid_out(sheet, path, plates)) or _listed(_headed_by_well(sheet), path)
    else:
        entries = _listed(sheet[top:], path)
    if not entries:
        return None
    meant = _plates_meant({entry.plate for entry in entries}, plates, path)
    known = defaultdict[tuple[str, Well, str], dict[str, str]](dict)
    for entry in entries:
        for plate in meant[entry.plate]:
            own = known[plate, entry.well, entry.site]
            require(
                all(own.setdefault(key, text) == text for key, text in entry.cells.items()),
                f"{path.name} has well {entry.well} twice, and they differ. If they are of two "
                f"plates, name these: {listed(plates)}.",
            )
    headings = list(dict.fromkeys(heading for entry in entries for heading in entry.cells))
    require(headings, f"{path.name} needs a column beside the wells, such as 'group'.")
    rows, lacking = {}, set()
    for name, site in sites.items():
        keys = [(site.plate, site.well, number) for number in (site.number, "")]
        if cells := next((known[key] for key in keys if key in known), None):
            rows[name] = dict.fromkeys(headings, "") | cells
        else:
            lacking.add((site.plate, site.well))
    require(rows, f"{path.name} names no well that has images, such as {site.well}.")

    def named(wells: set[tuple[str, Well]]) -> str:
        return listed(f"{p} {well}" if len(plates) > 1 else str(well) for p, well in sorted(wells))

    if lacking:
        say_guess(f"{path.name} has nothing for these wells: {named(lacking)}.")
    imaged = {(site.plate, site.well) for site in sites.values()}
    if unseen := {key[:2] for key, cells in known.items() if any(cells.values())} - imaged:
        say_guess(f"These wells of {path.name} have no images: {named(unseen)}.")
    return headings, rows


def _column(heading: Sequence[str], word: str) -> int | None:
    return next((i for i, cell in enumerate(heading) if is_heading(word, cell)), None)


def _well_reader(heading: Sequence[str]) -> Callable[[list[str]], Well | None] | None:
    """Return what finds the well of a row under `heading`, or None if no column is of wells."""
    well, row, column = (_column(heading, word) for word in ("well", _ROW, _COLUMN))
    if row is not None and column is not None:
        return lambda cells: well_at(cells[row], cells[column])
    return None if well is None else lambda cells: parse_well(cells[well])


def _headed_by_well(sheet: Sheet) -> Sheet:
    """Return the sheet with "well" above its first column of nothing but wells, or nothing."""
    for at, column in enumerate(zip(*sheet, strict=True)):
        if column[1:] and all(map(parse_well, column[1:])) and not parse_well(column[0]):
            return [[*sheet[0][:at], "well", *sheet[0][at + 1 :]], *sheet[1:]]
    return []


def _listed(sheet: Sheet, path: Path) -> list[_Entry]:
    """Return the entries of a sheet that has a row for each well, under a row of headings."""
    if not sheet or not (well_of := _well_reader(sheet[0])):
        return []
    heading = sheet[0]
    plate, site = _column(heading, _PLATE), _column(heading, "site|field")
    keys = {plate, site, *(_column(heading, word) for word in ("well", _ROW, _COLUMN))}
    kept = {text: at for at, text in enumerate(heading) if text and at not in keys}
    filled = [text.casefold() for text in heading if text]
    require(len(set(filled)) == len(filled), f"Two columns of {path.name} have the same heading.")
    last = max(at for at, text in enumerate(heading) if text)
    entries, strays, plate_name = [], [], ""
    for row in (row for row in sheet[1:] if row != heading):
        # A plate is often named only in its first row.
        plate_name = "" if plate is None else row[plate] or plate_name
        if not (well := well_of(row)):
            strays.append(next(filter(None, row)))
            continue
        require(
            not any(row[last + 1 :]),
            f"In {path.name}, the row of {well} has more cells than there are headings.",
        )
        number = "" if site is None else re.sub(r"^\D*0*(?=\d+$)", "", row[site])
        entries.append(_Entry(plate_name, well, number, {h: row[at] for h, at in kept.items()}))
    if entries and strays:
        say_guess(f"These rows of {path.name} name no well: {listed(strays)}.")
    return entries


def _numbered(row: Sequence[str]) -> dict[int, str]:
    """Return the numbers of a plate's columns by their places in `row`, if it heads a layout."""
    numbers = {at: cell for at, cell in enumerate(row) if cell.isdecimal()}
    is_run = len({int(cell) - at for at, cell in numbers.items()}) == 1 and len(numbers) > 1
    return numbers if is_run else {}


def _laid_out(sheet: Sheet, path: Path, plates: Sequence[str]) -> Iterator[_Entry]:
    """Yield the entries of a sheet's layouts, each titled with a plate or with what it shows."""
    blocks: list[tuple[str, dict[int, str], Sheet]] = []
    above = ""
    for row in sheet:
        first = next(filter(None, row))
        if blocks and first.upper() in ROWS:
            blocks[-1][2].append(row)
        elif numbers := _numbered(row):
            corner = next(filter(None, row[: min(numbers)]), "")
            blocks.append((above or corner, numbers, []))
            above = ""
        else:
            above = first
    for title, numbers, rows in blocks:
        is_plate = bool(_fitting(title, plates))
        is_plate |= len(blocks) > 1 and title.casefold().startswith("plate")
        heading = title if title and len(blocks) > 1 and not is_plate else "group"
        for row in rows:
            at = row.index(next(filter(None, row)))
            # Some programs write no cell for the corner.
            shift = max(at + 1 - min(numbers), 0)
            require(
                not shift or len(row) > max(numbers) + shift,
                f"In {path.name}, the numbers of the columns do not stand above their wells.",
            )
            for place, column in numbers.items():
                if (well := well_at(row[at], column)) and (text := row[place + shift]):
                    yield _Entry(title if is_plate else "", well, "", {heading: text})


def _fitting(typed: str, plates: Sequence[str]) -> list[str]:
    """Return the plates of that name or folder. Plate_01 may be typed as "plate 1" or as 1."""

    def plain(name: str) -> str:
        return re.sub(r"^plate|[\W_]", "", re.sub(r"(?<!\d)0+(?=\d)", "", name.casefold()))

    exact = [plate for plate in plates if plate.casefold() == typed.casefold()]
    forms = {plate: set(map(plain, [plate, *plate.split("/")])) - {""} for plate in plates}
    return exact or [plate for plate in plates if plain(typed) in forms[plate]]


def _plates_meant(typed: set[str], plates: list[str], path: Path) -> dict[str, list[str]]:
    meant = {name: _fitting(name, plates) if name else plates for name in typed}
    if len(typed) == len(plates) == 1 and not any(meant.values()):
        say_guess(f"Plate {min(typed)} of {path.name} is taken for plate {plates[0]}.")
        return dict.fromkeys(typed, plates)
    require(
        any(meant.values()),
        f"{path.name} names the plates {listed(sorted(typed))}, but the images are of "
        f"{listed(plates)}.",
    )
    if strays := sorted(name for name in typed if not meant[name]):
        say_guess(f"These plates of {path.name} have no images: {listed(strays)}.")
    return meant
