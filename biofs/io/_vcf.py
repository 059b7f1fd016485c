"""VCF and BCF files."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from biofs._errors import BiofsError
from biofs._files import PathLike
from biofs._matrix import Array
from biofs.epistasis import MISSING
from biofs.io._text import open_bytes
from biofs.io._variants import require_size, variant_table

_MAX_BYTES = 64 * 2**30
_NO_ALLELE = -2  # how cyvcf2 pads a call of lower ploidy


def read_vcf(path: PathLike) -> AnnData:
    """Read the genotype calls of a VCF file, plain or gzipped, or of a BCF file.

    A site with several alternative alleles gives a column for each. A haploid call counts twice, as in PLINK, and
    a half-missing one is missing. The FILTER column is not applied.

    Returns
    -------
    Samples x variants of int8 counts of the alternative allele, with -127 for a missing call. ``.var`` has
    ``chromosome``, ``position``, ``counted_allele`` and ``other_allele``.
    """
    try:
        from cyvcf2 import VCF
    except ImportError as error:
        raise BiofsError(
            "Reading VCF needs cyvcf2: pip install cyvcf2. On Windows, convert the file with plink --vcf --make-bed."
        ) from error
    with open_bytes(path, limit=_MAX_BYTES) as stream:  # htslib has no size limit, and reads a cut gzip as a short one
        while stream.read(2**22):
            pass
    calls, variants = bytearray(), []
    try:
        with closing(VCF(str(Path(path).expanduser().absolute()))) as vcf:
            samples = list(vcf.samples)
            for record in vcf if samples else []:
                for allele, counts in _allele_counts(record):
                    calls += counts.data
                    variants.append((record.ID or ".", record.CHROM, record.POS, allele, record.REF))
                require_size(path, len(samples), len(variants))
    except (BiofsError, MemoryError):
        raise
    except Exception as error:  # cyvcf2 raises nothing narrower
        place = "after {1}:{2}".format(*variants[-1]) if variants else "in its header or first record"
        raise BiofsError(f"{path} is cut short or not valid VCF {place} ({error}). Write or copy it again.") from error
    if not variants:
        raise BiofsError(f"{path} has no {'variants' if samples else 'samples'}. Give a VCF file with genotype calls.")
    table = pd.DataFrame(variants, columns=["id", "chromosome", "position", "counted_allele", "other_allele"])
    X = np.frombuffer(calls, np.int8).reshape(len(table), len(samples)).T
    return AnnData(X, obs=pd.DataFrame(index=samples), var=variant_table(table))


def _allele_counts(record: Any) -> Iterator[tuple[str, Array]]:
    site = f"{record.CHROM}:{record.POS}"
    if "GT" not in record.FORMAT:
        raise BiofsError(f"The site {site} has no genotype calls (GT). Turn dosages or likelihoods into calls first.")
    alleles = record.genotype.array()[:, :-1]  # the last column is the phasing
    if alleles.shape[1] > 2:
        raise BiofsError(f"The site {site} has calls of {alleles.shape[1]} alleles. Keep haploid and diploid calls.")
    first, second = alleles[:, 0], alleles[:, -1]
    second = np.where(second == _NO_ALLELE, first, second)
    missing = np.minimum(first, second) < 0
    for number, allele in enumerate(record.ALT or ["."], 1):
        counts = np.add(first == number, second == number, dtype=np.int8)
        counts[missing] = MISSING
        yield allele, counts
