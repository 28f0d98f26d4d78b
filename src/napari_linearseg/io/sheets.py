"""Tables as people save them from a spreadsheet, and the images that their rows name."""

import csv
import io
import re
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import closing
from datetime import datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any

from ..core.errors import require
from ..core.guesses import say_guess
from .names import MASK_ENDING, stem_in
from .reading import reading

_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
SHEET_SUFFIXES = (".csv", ".tsv", ".txt", *_WORKBOOK_SUFFIXES)
MOST_BYTES = 32 * 2**20
_UNSEEN = dict.fromkeys(map(ord, "\0\u200b"))
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "cp1252"]
# A number format of Excel's, such as 000, 0.0% or 0" µM": text, digits, decimals and text again.
_WORDS = r'(?:"[^"]*"|\\.|[ %])*'
_NUMBER_FORMAT = re.compile(rf"({_WORDS})(0+|General)(?:\.(0+))?({_WORDS})")


def read_sheet(path: Path) -> list[list[str]]:
    """Read a CSV or a workbook's first sheet as rows of trimmed text, all of one length.

    Empty rows are left out. Cells may be parted by commas, semicolons, tabs or bars.
    """
    with reading(path):
        require(path.stat().st_size <= MOST_BYTES, f"it is over {MOST_BYTES >> 20} MiB")
        if path.suffix.lower() in _WORKBOOK_SUFFIXES:
            rows = _workbook_rows(path)
        else:
            from charset_normalizer import from_path

            text = from_path(path, threshold=1, cp_isolation=_ENCODINGS).best()
            require(text is not None, "it is not text. Save it as CSV in UTF-8")
            lines = list(io.StringIO(str(text).lstrip("\ufeff"), newline=""))
            # csv.Sniffer fails on a title above the headings. A tie means decimal commas.
            delimiter = max("\t;|,", key=lambda sign: sum(sign in line for line in lines))
            rows = list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
        rows = [[*map(_trimmed, row)] for row in rows]
        rows = [row for row in rows if any(row)]
        require(rows, "it is empty")
    width = max(map(len, rows))
    return [row + [""] * (width - len(row)) for row in rows]


def _workbook_rows(path: Path) -> list[list[str]]:
    """The cells, as Excel shows them, of the first visible sheet that holds a table."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    has_merges = path.suffix.lower() != ".ods"  # calamine cannot read those of that format.
    with CalamineWorkbook.from_path(str(path)) as book:
        sheets = [
            book.get_sheet_by_name(about.name, load_merged_cells=has_merges)
            for about in book.sheets_metadata
            if about.visible == SheetVisibleEnum.Visible and about.typ == SheetTypeEnum.WorkSheet
        ]
    sheets = [sheet for sheet in sheets if sheet.height]
    require(sheets, "it is empty")
    # A sheet of one row or column is a cover or a remark.
    sheet = next((one for one in sheets if min(one.height, one.width) > 1), sheets[0])
    if len(sheets) > 1:
        say_guess(f"Only the sheet '{sheet.name}' of {path.name} is read.")
    rows = [[*map(_shown, row)] for row in sheet.to_python(skip_empty_area=False)]
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        _apply_formats(path, sheet.name, rows)
    for (top, left), (bottom, right) in (has_merges and sheet.merged_cell_ranges) or ():
        if top < len(rows) and left < len(rows[top]):
            # What is alone in its row is a title, and is no heading of the columns under it.
            is_title = sum(map(bool, rows[top])) < 2
            columns = slice(left, left + 1 if is_title else right + 1)
            for row in rows[top : bottom + 1]:
                row[columns] = [rows[top][left]] * len(row[columns])
    _, margin = sheet.start or (0, 0)
    return [row[margin:] for row in rows]


def _apply_formats(path: Path, name: str, rows: list[list[str]]) -> None:
    """Put into `rows` what calamine does not tell: number formats, and errors such as #N/A.

    A formula whose result was not saved is refused, since it would be read as an empty cell.
    """
    from openpyxl import load_workbook

    def cells(data_only: bool) -> list[Any]:
        with (
            warnings.catch_warnings(action="ignore"),  # of the parts that it does not keep
            closing(load_workbook(path, read_only=True, data_only=data_only)) as book,
        ):
            book[name].reset_dimensions()  # Some programs state them wrongly.
            return [cell for row in book[name].iter_rows() for cell in row]

    for cell, typed in zip(cells(True), cells(False), strict=True):
        if typed.data_type == "f":
            require(
                cell.value is not None or cell.data_type != "n",
                f"its formula in {typed.coordinate} has no result. Open it in Excel and save it",
            )
        is_inside = cell.value is not None and cell.row <= len(rows) and cell.column <= len(rows[0])
        if is_inside and cell.data_type in ("n", "e"):
            rows[cell.row - 1][cell.column - 1] = _shown(cell.value, cell.number_format)


def _shown(value: object, number_format: str = "General") -> str:
    """A cell's value as text. A number is never rounded, and a date is year, month and day."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    if not isinstance(value, int | float):
        return str(value)
    if not (parts := _NUMBER_FORMAT.fullmatch(number_format.partition(";")[0])):
        return f"{value:.15g}"
    before, digits, decimals, after = parts.groups("")
    is_percent = "%" in re.sub(r'"[^"]*"|\\.', "", before + after)
    number = Decimal(f"{abs(value) * (100 if is_percent else 1):.15g}")
    whole, _, fraction = f"{number:f}".partition(".")
    text = f"{whole.zfill(digits.count('0'))}.{fraction.ljust(len(decimals), '0')}".rstrip(".")
    return ("-" if value < 0 else "") + re.sub(r'["\\]', "", before + text + after)


def _trimmed(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).translate(_UNSEEN).split())


class ImageNames:
    """An index of images by what someone would type: with or without folder or extension."""

    def __init__(self, names: Sequence[str]) -> None:
        self._known = defaultdict[str, list[str]](list)
        self._files: dict[str, str] = {}
        for name in names:
            file = name.partition(" [")[0] if name.endswith("]") else name
            self._files[name], parts = file, name.split("/")
            for start in range(len(parts)):
                own = "/".join(parts[start:])
                whole = own[: len(own) - len(name) + len(file)]
                forms = own, whole, _stem(own), _stem(whole), own.removesuffix(MASK_ENDING)
                for form in {_plain(form) for form in forms}:
                    self._known[form].append(name)

    def find(self, typed: str) -> list[str]:
        """Return the names of all the images that `typed` may mean."""
        parts = typed.replace("\\", "/").split("/")
        for start in range(len(parts)):
            own = "/".join(parts[start:])
            found = self._known.get(_plain(own)) or self._known.get(_plain(_stem(own)), [])
            # The end of a longer path is the image only if it has all of the image's folders.
            if found := [name for name in found if not start or name.count("/") == own.count("/")]:
                return found
        return []

    def find_one(self, typed: str, table: Path) -> list[str]:
        """Return one image, all the scenes of one file, or none. Raise if `typed` is unclear."""
        found = self.find(typed)
        require(
            len({self._files[name] for name in found}) < 2,
            f"In {table.name}, '{typed}' may be {' or '.join(found[:3])}. Give its whole name.",
        )
        return found


def _stem(name: str) -> str:
    folder, slash, own = name.rpartition("/")
    return folder + slash + stem_in(own)


def _plain(text: str) -> str:
    return _trimmed(text).casefold()


def listed(names: Iterable[str], most: int = 12) -> str:
    """Join the first `most` names for a message and count the rest, as in "a, b and 3 more"."""
    names = list(names)
    shown = ", ".join(names[:most])
    return f"{shown} and {len(names) - most} more" if len(names) > most else shown
