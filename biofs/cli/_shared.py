"""What the commands have in common."""

import argparse
import re
from pathlib import Path
from typing import TYPE_CHECKING

import biofs
from biofs._errors import BiofsError, warn

if TYPE_CHECKING:
    from anndata import AnnData

_EXAMPLE = "example:leukemia"
_TERMS = {
    r"\bid_column=False\b": "--no-id-column",
    r"\bheader=False\b": "--no-header",
    r"\bid_column=": "--id-column ",
    r"\b(obs|label|orientation|annotations|header|decimal|worksheet|platform)=": r"--\1 ",
    r"Set biofs.settings.offline to False": "Unset BIOFS_OFFLINE",
    r"; use_mygene=False skips it": "",
    r"\bbatch_key\b": "--batch",
    r"\bgroupby\b": "--label",
    r"\bcv=None\b": "--cv 0",
    r"\bsubject_key=False\b": "--no-subjects",
    r"\bsubject_key\b": "--subject",
    r"\b(align|scale|mask_var)='([^']*)'": r"--\1 \2",
    r"(--)?\bmask_var\b": "--mask-var",
    r"\bn_(genes|repeats|jobs)\b": r"--n-\1",
    r"\brng\b": "--seed",
    r"\b(with|as) (groups|layer)\b": r"\1 --\2",
}


def in_command_line_terms(message: str) -> str:
    """The library's remedies name its arguments; here they should name the options."""
    for pattern, option in _TERMS.items():
        message = re.sub(rf"(?<!['\w/]){pattern}", option, message)
    return message


def add_input(parser: argparse.ArgumentParser) -> None:
    about = f"a table or other data file, a folder of count files, a GEO accession, or {_EXAMPLE} for the bundled data"
    parser.add_argument("input", metavar="INPUT", help=about)
    add = parser.add_argument_group("reading INPUT").add_argument
    add("--obs", metavar="FILE", help="a sample sheet, matched by name, or a CLS file")
    add("--platform", metavar="GPL", help="a GPL accession or file that gives the gene symbols")
    add("--layer", help="use this layer instead of X")
    add("--orientation", choices=["samples_in_rows", "samples_in_columns"], help="which way round a table is")
    add("--id-column", metavar="COL", help="the column that names a table's rows")
    add("--no-id-column", dest="id_column", action="store_const", const=False, help="no column names the rows")
    add("--annotations", metavar="NAME", nargs="+", default=(), help="rows or columns that are not measurements")
    add("--header", metavar="N", type=int, help="the line of a table's header")
    add("--no-header", dest="header", action="store_const", const=False, help="the table has no header")
    add("--decimal", metavar="MARK", choices=[".", ","], help="the decimal mark, '.' or ','")
    add("--worksheet", metavar="NAME", help="the worksheet that holds the table")


def read_input(options: argparse.Namespace) -> "AnnData":
    """If the command has ``--label``, the result has a column of that very name, for the tool's ``groupby``."""
    from biofs.io._classes import named_column
    from biofs.io._read import is_geo_record, label_samples
    from biofs.io.tables.options import TableOptions

    path, label = Path(options.input).expanduser(), getattr(options, "label", None)
    layout = {name: getattr(options, name) for name in vars(TableOptions())}
    by_accession = not path.is_file() and re.fullmatch(r"(GSE|GDS|GSM|GPL)\d+", options.input, re.IGNORECASE)
    is_own = re.fullmatch(r"GPL\d+", options.platform or "", re.IGNORECASE) and (by_accession or is_geo_record(path))
    own, foreign = (options.platform, None) if is_own else (None, options.platform)
    if by_accession or options.input == _EXAMPLE:
        TableOptions(**layout).refuse_all_but(options.input)
        adata = biofs.read_geo(options.input, platform=own) if by_accession else biofs.datasets.leukemia()
        label_samples(adata, options.obs, None)
    else:
        # An .h5ad file's columns are all in .obs already, and its own 'label' should stay as it is.
        sought = None if ".h5ad" in path.name.lower() else label
        adata = biofs.read(options.input, obs=options.obs, label=sought, platform=own, **layout)
    if label is not None and label not in adata.obs:
        adata.obs = adata.obs.rename(columns={named_column(adata.obs, label): label})
    if options.platform:
        biofs.pp.annotate(adata, platform=foreign)
    elif by_accession:
        try:
            biofs.pp.annotate(adata)
        except BiofsError as error:
            warn(f"Going on without gene symbols. {in_command_line_terms(str(error))}")
    return adata


def input_files(options: argparse.Namespace) -> list[str]:
    """All that ``read_input`` may read, for ``protect_inputs``."""
    return [name for name in (options.input, options.obs, options.platform) if name]


def protect_inputs(outputs: list[Path], inputs: list[str]) -> None:
    for output in outputs:
        if output.exists() and any(Path(name).exists() and output.samefile(name) for name in inputs):
            raise BiofsError(f"Writing {output} would overwrite the input. Choose another output.")
