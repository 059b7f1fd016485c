"""What the commands have in common."""

import argparse
import re
from pathlib import Path
from typing import TYPE_CHECKING

import biofs
from biofs._errors import BiofsError

if TYPE_CHECKING:
    from anndata import AnnData

_EXAMPLE = "example:leukemia"
_TERMS = {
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
    parser.add_argument("input", metavar="INPUT", help=f"an .h5ad file, or {_EXAMPLE} for the bundled data")
    parser.add_argument("--layer", help="use this layer instead of X")


def read_input(options: argparse.Namespace) -> "AnnData":
    import anndata

    if options.input == _EXAMPLE:
        return biofs.datasets.leukemia()
    if not Path(options.input).is_file():
        raise BiofsError(f"There is no file {options.input}. Check the path.")
    try:
        return anndata.read_h5ad(options.input)
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise BiofsError(f"{options.input} is not a whole .h5ad file ({error}). Save it with write_h5ad.") from error


def protect_inputs(outputs: list[Path], inputs: list[str]) -> None:
    for output in outputs:
        if output.exists() and any(Path(name).exists() and output.samefile(name) for name in inputs):
            raise BiofsError(f"Writing {output} would overwrite the input. Choose another output.")
