"""Tables as CSV."""

from __future__ import annotations

import csv
import io
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .atomic import atomic_path

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def write_table(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    """Write rows that have the same keys. NaN becomes an empty cell."""
    table = io.StringIO()
    writer = csv.DictWriter(table, list(rows[0]))
    writer.writeheader()
    writer.writerows({column: _cell(value) for column, value in row.items()} for row in rows)
    text = table.getvalue()
    # Excel garbles anything beyond ASCII unless a byte order mark comes first.
    encoding = "ascii" if text.isascii() else "utf-8-sig"
    with atomic_path(path) as partial:
        partial.write_bytes(text.encode(encoding, "backslashreplace"))


def _cell(value: Any) -> Any:
    if isinstance(value, str) and value.lstrip(" ").startswith(FORMULA_STARTS):
        return f"'{value}"  # or a spreadsheet would run it
    if isinstance(value, float) and math.isnan(value):
        return ""
    return value
