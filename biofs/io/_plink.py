"""PLINK 1 file sets: .bed, .bim and .fam."""

import csv
import io
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData
from bed_reader import open_bed

from biofs._errors import BiofsError, listing, warn
from biofs._files import PathLike
from biofs._kernels.fields import NOT_GIVEN
from biofs.io._text import open_text
from biofs.io._variants import numbered_repeats, require_size, variant_table

_BIM = ("chromosome", "id", "centimorgans", "position", "counted_allele", "other_allele")
_FAM = ("family", "id", "father", "mother", "sex", "phenotype")
_MAGIC = b"\x6c\x1b"
_NO_PHENOTYPE = {*map(str.casefold, NOT_GIVEN), ".", "-9"}


def read_plink(path: PathLike) -> AnnData:
    """Read a PLINK 1 file set, given any of its three files.

    Returns
    -------
    Samples x variants of int8 counts of allele 1, with -127 for a missing call. ``.var`` has ``chromosome``,
    ``position``, ``counted_allele`` and ``other_allele``. ``.obs`` has those columns of the .fam file that hold
    anything, and ``label``: control for the phenotype 1 and case for 2.
    """
    given = Path(path).expanduser().absolute()
    bed, bim, fam = (given.with_suffix(s.upper() if given.suffix.isupper() else s) for s in (".bed", ".bim", ".fam"))
    if absent := [file.name for file in (bed, bim, fam) if not file.is_file()]:
        raise BiofsError(f"There is no {listing(absent)} in {given.parent}. Keep the .bed, .bim and .fam together.")
    variants, samples = _read_columns(bim, _BIM), _read_columns(fam, _FAM)
    require_size(bed, len(samples), len(variants))
    _require_whole(bed, len(samples), len(variants))
    try:
        variants["position"] = pd.to_numeric(variants["position"]).astype(np.int64)
    except ValueError as error:
        raise BiofsError(f"The fourth column of {bim} must hold positions, but does not: {error}.") from error
    obs = _sample_table(samples, fam)
    with open_bed(bed, iid_count=len(samples), sid_count=len(variants)) as calls:
        return AnnData(calls.read(dtype="int8"), obs=obs, var=variant_table(variants))


def _read_columns(path: Path, names: tuple[str, ...]) -> pd.DataFrame:
    complaint = f"Each line of {path} must have six fields: {', '.join(names)}. Write it again with plink --make-bed."
    with open_text(path) as stream:
        text = io.StringIO(stream.read())  # reading the file itself, pandas would turn Ctrl-C into a ParserError
    try:
        table = pd.read_csv(text, sep=r"\s+", header=None, dtype=str, na_filter=False, quoting=csv.QUOTE_NONE)
    except (pd.errors.ParserError, pd.errors.EmptyDataError) as error:
        raise BiofsError(complaint) from error
    if table.shape[1] < len(names) or (table[len(names) - 1] == "").any():
        raise BiofsError(complaint)
    return table.iloc[:, : len(names)].set_axis(names, axis=1)


def _require_whole(bed: Path, n_samples: int, n_variants: int) -> None:
    with bed.open("rb") as file:
        head = file.read(3)
    if len(head) == 3 and head not in (_MAGIC + b"\0", _MAGIC + b"\1"):
        raise BiofsError(f"{bed} does not start like a PLINK 1 .bed file. Write it with plink --make-bed.")
    rows, columns = (n_samples, n_variants) if head.endswith(b"\0") else (n_variants, n_samples)
    size, expected = bed.stat().st_size, 3 + rows * -(-columns // 4)
    if size != expected:
        raise BiofsError(
            f"{bed} is {'truncated' if size < expected else 'too long'}: it has {size:,} bytes, but {n_samples:,} "
            f"samples x {n_variants:,} variants take {expected:,}. Copy it again, with its own .bim and .fam."
        )


def _sample_table(samples: pd.DataFrame, fam: Path) -> pd.DataFrame:
    written = samples["phenotype"].mask(samples["phenotype"].str.casefold().isin(_NO_PHENOTYPE))
    numbers = pd.to_numeric(written, errors="coerce")
    is_text = bool((numbers.isna() & written.notna()).any())
    numbers = numbers.mask(numbers == -9)
    found = set(numbers.dropna())
    is_status = not is_text and found <= {0, 1, 2}
    obs = samples[["family", "father", "mother"]].mask(lambda table: table == "0")
    obs["sex"] = samples["sex"].map({"1": "male", "2": "female"})
    obs = obs.astype("category").drop(columns=["family"] if samples["family"].equals(samples["id"]) else [])
    obs["phenotype"] = written.astype("category") if is_text else numbers.where(np.full(len(obs), found != {0}))
    obs = obs.dropna(axis=1, how="all")
    if is_text:
        obs["label"] = obs["phenotype"]
    elif not obs.empty:  # even if it stays empty, so that sex or family is never taken for the phenotype
        codes = numbers.map({1: 0, 2: 1} if is_status else {}).fillna(-1).astype(int)
        obs["label"] = pd.Categorical.from_codes(codes, ["control", "case"])
    if is_status and found == {0, 1}:
        warn(
            f"{fam} has no cases: PLINK reads 2 as case, 1 as control and 0 as missing. "
            "If 1 means case here, take the column 'phenotype' as the label."
        )
    names = samples["id"] if samples["id"].is_unique else samples["family"] + "_" + samples["id"]
    return obs.set_axis(numbered_repeats(names))
