"""What the names of rows and columns say about their content."""

import re
from collections.abc import Iterable
from itertools import product

import numpy as np

from biofs._matrix import Array


def _words(text: str, endings: str = "") -> frozenset[str]:
    return frozenset(map("".join, product(text.split(), ["", *endings.split()])))


_ID_ENDINGS = "s id ids identifier name names no nr num number code barcode accession"
SYMBOLS = _words(
    "symbol genesymbol genename hgncsymbol mgisymbol hugosymbol externalgenename officialgenesymbol hgnc", "s"
)
FEATURE_IDS = SYMBOLS | _words(
    "gene probe probeset transcript feature protein mirna metabolite snp rsid ensgene ensembl ensemblgene entrez "
    "entrezgene idref tracking clone cpg",
    _ID_ENDINGS,
)
SAMPLE_IDS = _words(
    "sample patient subject donor individual participant specimen animal barcode run geoaccession iid", _ID_ENDINGS
)
IDS = FEATURE_IDS | SAMPLE_IDS | _words("id identifier name names index rowname rownames rowid unnamed0") | {""}
CLASSES = _words("label labels class classes classlabel classification target diagnosis outcome phenotype condition")
CLASSES |= _words("group groups")
ABOUT_SAMPLES = (
    CLASSES
    | SAMPLE_IDS
    | _words("status response subtype treatment type disease relapse batch plate lane fold split replicate cohort")
    | _words("fid pat mat")
)
CLINICAL = _words("age sex gender stage grade bmi time event os ostime osmonths survival survivaltime libsize y")
"""Features of a clinical table, but not of a genome-wide one."""
ALSO_GENES = _words("run mat pat fid os y fold")
STATISTICS = _words(
    "tvalue tstat tstatistic tscore fvalue fstat fstatistic zscore stat statistic score pvalue pval padj adjp adjpval "
    "adjpvalue padjust qvalue qval fdr logfc log2fc log2foldchange foldchange fc lfcse basemean aveexpr logcpm "
    "total grandtotal sum mean average avg median sd stdev variance min max rank",
    "s",
)
ABOUT_FEATURES = (
    FEATURE_IDS
    | STATISTICS
    | _words("chr chrom chromosome seqname seqnames start end stop strand length width pos position gc gccontent")
    | _words("genelength transcriptlength effectivelength biotype genebiotype genetype description locuslink")
    | _words("startposition endposition chromosomename")
)
TOTALS = _words("total totals grandtotal sum mean average")
UNASSIGNED_READS = _words(
    "nofeature ambiguous toolowaqual notaligned alignmentnotunique nunmapped nmultimapping nnofeature nambiguous"
)

_ENDS_IN_ID = re.compile(r"[\W_]id$", re.IGNORECASE)
_FEATURE_NAME = re.compile(
    r"ENS[A-Z]*[GTP]\d{6}|.+_at$|ILMN_\d|A_\d+_P\d|[NX][MR]_\d{5}|rs\d{3}|cg\d{8}|[a-z]{3}-(miR|let)-|FBgn\d|AT\dG\d{5}"
)
_SAMPLE_NAME = re.compile(r"GSM\d|[SED]R[RXS]\d{5}|TCGA[-.]|GTEX[-.]|(?i:sample|patient|subject)[\W_]?\d|.+\.bam$")
_FAMILIAR_GENES = _words("actb gapdh tp53 egfr brca1 esr1 myc kras xist b2m pten il6 tnf erbb2 cd4 stat1 vegfa")
_PEEKED_NAMES = 200
_PUNCTUATION = bytes(byte for byte in range(1, 128) if not chr(byte).isalnum())


def squeezed(names: Iterable[str]) -> list[str]:
    """In lower case and without punctuation, which is how the words above are spelt."""
    joined = "\0".join([*names, ""]).lower().encode()
    return joined.translate(None, _PUNCTUATION).decode().split("\0")[:-1]


def among(words: list[str], known: frozenset[str] | set[str]) -> Array:
    if known.isdisjoint(words):
        return np.zeros(len(words), bool)
    return np.fromiter(map(known.__contains__, words), bool, len(words))


def name_identifiers(names: Array, words: list[str]) -> Array:
    """Which of the names are those of identifier columns. ``ID2`` is a gene, and ``lipid`` a measurement."""
    found = among(words, IDS)
    found[[i for i, word in enumerate(words) if word.endswith("id") and _ENDS_IN_ID.search(names[i])]] = True
    return found


def what_is_named(names: Array, words: list[str]) -> str | None:
    """``"features"`` or ``"samples"``, if the names are of a well-known sort."""
    peeked = names[:: max(len(names) // _PEEKED_NAMES, 1)]
    for what, pattern in (("features", _FEATURE_NAME), ("samples", _SAMPLE_NAME)):
        if sum(pattern.match(name) is not None for name in peeked) > len(peeked) / 2:
            return what
    return "features" if len(_FAMILIAR_GENES.intersection(words)) > 1 else None
