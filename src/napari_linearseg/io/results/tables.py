"""Tables as CSV."""

import codecs
import csv
import io
import itertools
import math
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any

from ...core.errors import require
from ..atomic import atomic_path
from ..reading import reading

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_IN_MEMORY = 2**22


def write_table(path: Path, rows: Iterable[Mapping[str, Any]], columns: Sequence[str] = ()) -> None:
    """The `columns` are by default the first row's keys. NaN or a lacking key is an empty cell."""
    if not columns:
        rows = list(rows)
        columns = list(rows[0])
    with (
        atomic_path(path, can_wait=True) as partial,
        SpooledTemporaryFile(_IN_MEMORY, dir=str(partial.parent)) as spool,
    ):
        is_ascii, lines = True, io.StringIO()
        writer = csv.DictWriter(lines, columns)
        writer.writerow({column: _cell(column) for column in columns})
        for row in itertools.chain(rows, [None]):
            if row is not None:
                writer.writerow({column: _cell(value) for column, value in row.items()})
            if row is None or lines.tell() > _IN_MEMORY:
                is_ascii &= lines.getvalue().isascii()
                spool.write(lines.getvalue().encode("utf-8", "backslashreplace"))
                lines.truncate(lines.seek(0))
        spool.seek(0)
        with partial.open("wb") as file:
            # Excel garbles anything beyond ASCII unless a byte order mark comes first.
            file.write(b"" if is_ascii else codecs.BOM_UTF8)
            shutil.copyfileobj(spool, file)


def read_table(path: Path) -> Iterator[dict[str, str]]:
    """One that `write_table` wrote, with all as text. No rows if there is no such file."""
    if not path.exists():
        return
    with reading(path), path.open(encoding="utf-8-sig", newline="") as file:
        for row in csv.DictReader(file, restval=""):
            require(None not in row, "a row has more cells than there are headings")
            yield {_text(column): _text(value) for column, value in row.items()}


def _text(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and cell[1:].lstrip(" ").startswith(FORMULA_STARTS) else cell


def _cell(value: Any) -> Any:
    if isinstance(value, str) and value.lstrip(" ").startswith(FORMULA_STARTS):
        if re.fullmatch(r"-\d+\.?\d*(e-?\d+)?", value):
            return value
        return f"'{value}"  # or a spreadsheet would run it
    if isinstance(value, float):
        return "" if math.isnan(value) else float(f"{value:.9g}")
    return value
