from ._annotate import annotate as annotate
from ._collapse import collapse as collapse
from ._fdr_filter import fdr_filter as fdr_filter
from ._filter_snps import filter_snps as filter_snps
