"""CSV in which people's words stay text."""

import csv
import io
from collections.abc import Iterable


def as_text(cell: str) -> str:
    """So that a spreadsheet runs none of it, even one that splits lines at semicolons."""
    parts = (part.strip() for part in " ".join(cell.split()).split(";"))
    return "; ".join(f"'{part}" if part.lstrip('"').startswith(tuple("=+-@＝＋－＠")) else part for part in parts)


def as_csv(columns: Iterable[str], rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([columns, *rows])
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel takes it for a legacy encoding
