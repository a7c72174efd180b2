"""CSV that a spreadsheet opens as it is."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any

ENCODING = "utf-8-sig"  # without the byte-order mark, Excel garbles accents


def as_csv(rows: Iterable[Sequence[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows([_as_text(value) for value in row] for row in rows)
    return text.getvalue()


def _as_text(value: Any) -> Any:
    """Keep a spreadsheet from running a name as a formula."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value
