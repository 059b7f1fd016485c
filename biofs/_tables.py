"""Tables as files that a spreadsheet will not run."""

import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

_FORMULA = re.compile(r"\s*(=|[+\-@](?![\d.]*$))")
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def as_tsv(table: pd.DataFrame) -> str:
    """Tab-separated, index first. Text that would be read as a formula gets a leading apostrophe."""
    return _edit_text(table, _defuse).to_csv(sep="\t", float_format="%.6g", lineterminator="\n")


def as_gmt(name: str, description: str, members: Iterable[str]) -> str:
    """One gene set. The format has no quoting, so tabs and line breaks become spaces."""
    fields = [name, description, *dict.fromkeys(members)]
    return "\t".join(_defuse(" ".join(field.split())) for field in fields) + "\n"


def write_xlsx(sheets: Mapping[str, pd.DataFrame], path: Path) -> None:
    """Text is stored as text, so that it becomes neither a formula nor, like SEPT2, a date."""
    with path.open("wb") as file, pd.ExcelWriter(file, engine="openpyxl") as writer:
        for name, table in sheets.items():
            _edit_text(table, lambda text: _NOT_XML.sub("\ufffd", text)).to_excel(
                writer, sheet_name=name, freeze_panes=(1, 1)
            )
            for column in writer.sheets[name].columns:
                texts = [cell for cell in column if isinstance(cell.value, str)]
                for cell in texts:
                    cell.data_type, cell.number_format = "s", "@"
                width = max([10, *(len(cell.value) for cell in texts)]) + 2
                writer.sheets[name].column_dimensions[column[0].column_letter].width = min(width, 60)


def _edit_text(table: pd.DataFrame, edit: Callable[[str], str]) -> pd.DataFrame:
    def edited(value: Any) -> Any:
        return edit(value) if isinstance(value, str) else value

    return table.map(edited).rename(index=edited, columns=edited).rename_axis(edited(table.index.name))


def _defuse(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text
