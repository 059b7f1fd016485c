"""One HTML file to hand to a colleague. The package is private, so that ``biofs.report`` can be the function."""

from importlib.resources import files

from anndata import AnnData
from jinja2 import Environment, StrictUndefined

from biofs._annotations.results import result_keys, stored_result
from biofs._errors import BiofsError, listing
from biofs._expression import require_anndata
from biofs._files import PathLike, replacing
from biofs._report import _others, _selection
from biofs._report._methods import Methods
from biofs._report._parts import Section
from biofs._report._provenance import provenance

_SELECT = "tl.select"
_OTHERS = {
    "tl.compare": (_others.comparison, Methods.comparison),
    "pp.fdr_filter": (_others.differential, Methods.differential),
    "tl.epistasis": (_others.interactions, Methods.interactions),
}


def report(adata: AnnData, path: PathLike, *, key: str | None = None, title: str | None = None) -> None:
    """Write the results as one HTML file that needs no network.

    It opens with the verdict. The panel, its held-out performance, the evidence and the plots follow; then any
    comparison of methods, FDR filter and SNP search; and last a methods paragraph, versions and the seed.

    Parameters
    ----------
    path
        An ``.html`` file, which is replaced if it exists.
    key
        The selection's ``key_added``. ``None`` takes ``"selected"``, else the only selection, if there is any.
        The key of another tool reports that result alone.
    title
        A name for the study.
    """
    if not str(path).lower().endswith((".html", ".htm")):
        raise BiofsError(f"A report is an HTML file, so {path} is the wrong name for it. End the name in .html.")
    results = _results(adata, key)
    sections: list[Section] = []
    verdicts, methods = [], Methods(adata)
    with replacing(path) as scratch:
        for own, tool in results.items():
            stored_result(adata, own, tool)
            describe, explain = _OTHERS.get(tool, (_selection.describe, Methods.selection))
            verdict, added = describe(adata, own)
            verdicts.append(verdict)
            sections += added
            explain(methods, own)
        environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
        template = environment.from_string((files(__name__) / "report.html.jinja").read_text(encoding="utf-8"))
        page = template.render(
            title=title, verdict=verdicts[0], sections=sections, methods=methods, provenance=provenance(adata, results)
        )
        scratch.write_text(page, encoding="utf-8")


def _results(adata: AnnData, key: str | None) -> dict[str, str]:
    """The keys to report, each with its tool. The first gives the verdict."""
    require_anndata(adata)
    selections = result_keys(adata, _SELECT)
    others = {
        own: tool
        for tool in _OTHERS
        for own in sorted(result_keys(adata, tool), key=lambda own: (own not in _others.DEFAULT_KEYS, own))
    }
    if key in others:
        return {key: others[key]}
    if key is None and selections:
        if len(selections) > 1 and "selected" not in selections:
            raise BiofsError(f"There are several selections. Give one of {listing(selections)} as the key.")
        key = "selected" if "selected" in selections else selections[0]
    if key is not None:
        return {key: _SELECT} | others
    if not others:
        raise BiofsError("There is no result to report. Run biofs.tl.select first.")
    return others
