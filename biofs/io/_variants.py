"""What the readers of genotypes share."""

import pandas as pd

from biofs._errors import BiofsError
from biofs._files import PathLike

MAX_CALLS = 8 * 10**9


def require_size(path: PathLike, n_samples: int, n_variants: int) -> None:
    if n_samples * n_variants > MAX_CALLS:
        raise BiofsError(
            f"{path} holds more than the limit of {MAX_CALLS:,} calls (samples x variants). "
            "Keep fewer variants, for example with plink --maf or --chr."
        )


def variant_table(table: pd.DataFrame) -> pd.DataFrame:
    """``.var`` from the columns id, chromosome, position, counted_allele and other_allele."""
    names, var = table["id"].copy(), table[["chromosome", "position", "counted_allele", "other_allele"]]
    unnamed = names == "."
    shared = names.duplicated(keep=False) & ~unnamed
    if shared.any():
        names[shared] = names[shared] + ":" + var["counted_allele"][shared]
    if unnamed.any():
        parts = var.loc[unnamed, ["position", "other_allele", "counted_allele"]].astype(str)
        names[unnamed] = var["chromosome"][unnamed].str.cat(parts, sep=":")
    categories = dict.fromkeys(("chromosome", "counted_allele", "other_allele"), "category")
    return var.astype(categories).set_axis(numbered_repeats(names))


def numbered_repeats(names: pd.Series) -> pd.Index:
    """Later copies of a name end in #1, #2, ..."""
    if not names.is_unique:
        copy = names.groupby(names).cumcount()
        names = names.where(copy == 0, names + "#" + copy.astype(str))
    return pd.Index(names).rename(None)
