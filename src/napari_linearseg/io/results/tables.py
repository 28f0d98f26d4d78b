"""Tables as CSV."""

import csv
import io
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..atomic import atomic_path

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def write_table(path: Path, rows: Iterable[Mapping[str, Any]], columns: Sequence[str] = ()) -> None:
    """Write rows that have the same keys, which are `columns` if given. NaN is an empty cell."""
    if not columns:
        rows = list(rows)
        columns = list(rows[0])
    table = io.StringIO()
    writer = csv.DictWriter(table, columns)
    writer.writeheader()
    writer.writerows({column: _cell(value) for column, value in row.items()} for row in rows)
    text = table.getvalue()
    # Excel garbles anything beyond ASCII unless a byte order mark comes first.
    encoding = "ascii" if text.isascii() else "utf-8-sig"
    with atomic_path(path, can_wait=True) as partial:
        partial.write_bytes(text.encode(encoding, "backslashreplace"))


def _cell(value: Any) -> Any:
    if isinstance(value, str) and value.lstrip(" ").startswith(FORMULA_STARTS):
        return f"'{value}"  # or a spreadsheet would run it
    if isinstance(value, float):
        return "" if math.isnan(value) else float(f"{value:.9g}")
    return value
