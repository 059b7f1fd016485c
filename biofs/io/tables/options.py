"""The arguments that settle what a table leaves open."""

from collections.abc import Sequence
from dataclasses import dataclass

from biofs._errors import BiofsError, require_choice
from biofs.io.tables.layout import ORIENTATIONS, IdColumn
from biofs.io.tables.table import Header


@dataclass(frozen=True)
class TableOptions:
    orientation: str | None = None
    id_column: IdColumn = None
    annotations: Sequence[str] = ()
    header: Header = None
    decimal: str | None = None
    worksheet: str | None = None

    def __post_init__(self) -> None:
        for name, choices in (("orientation", ORIENTATIONS), ("decimal", (".", ","))):
            if getattr(self, name) is not None:
                require_choice(name, getattr(self, name), choices)

    def refuse_all_but(self, source: str, *usable: str) -> None:
        for name, value in vars(self).items():
            if value not in (None, ()) and name not in usable:
                raise BiofsError(f"The format of {source} has no use for {name}={value!r}. Leave it out.")
