"""Tables of two columns that give a folder or a taxon its label."""

import csv
import io
import unicodedata
from pathlib import Path

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.labels import clean_label
from zsoc_ros.files import read_text

_HEADINGS = ("folder", "name", "scientific name")
_LABEL_HEADINGS = ("label", "common name")


def key(name: str) -> str:
    """Return the form in which names are matched."""
    words = name.replace("\\", "/").replace("_", " ").casefold().split()
    return unicodedata.normalize("NFC", " ".join(words).strip("/"))


def read_labels(path: Path) -> dict[str, str]:
    """Return the labels by the `key` of their names. A heading row is optional."""
    rows = _rows(path)
    name_column, label_column = 0, 1
    for index, (_, cells) in enumerate(rows):
        names = [at for at, cell in enumerate(cells) if key(cell) in _HEADINGS]
        labels = [at for at, cell in enumerate(cells) if key(cell) in _LABEL_HEADINGS]
        if names and labels:
            name_column, label_column, rows = names[0], labels[0], rows[index + 1 :]
            width = len(cells)
            break
    else:
        width = 2
    table: dict[str, str] = {}
    for line, cells in rows:
        try:
            if len(cells) <= max(name_column, label_column) or any(cells[width:]):
                raise ZsocError("expected a name, a tab and a label")
            label = clean_label(cells[label_column])
            if table.setdefault(key(cells[name_column]), label) != label:
                raise ZsocError(f"'{cells[name_column]}' already has another label")
        except ZsocError as error:
            raise ZsocError(f"{path}, line {line}: {error}") from error
    if not table:
        raise ZsocError(f"{path} holds no labels; write a name, a tab and a label on each line")
    return table


def _rows(path: Path) -> list[tuple[int, list[str]]]:
    text = read_text(path)
    delimiter = "\t" if "\t" in text else max(",;", key=text.count)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise ZsocError(f"{path}, line {reader.line_num}: {error}; check its quotes") from error
    return [(line, cells) for line, cells in rows if any(cells) and not cells[0].startswith("#")]
