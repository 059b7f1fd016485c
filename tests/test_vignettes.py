"""Each notebook runs in an empty folder, and is saved with its output."""

import re
from pathlib import Path

import nbformat
import pytest
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).parents[1] / "vignettes").glob("*.ipynb"))
every_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def outputs_of(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def count_figures(notebook):
    return sum("image/png" in output.get("data", {}) for output in outputs_of(notebook))


@every_notebook
def test_notebook_runs(path, tmp_path, monkeypatch):
    monkeypatch.setenv("BIOFS_OFFLINE", "1")
    monkeypatch.delenv("MPLBACKEND", raising=False)  # the kernel then draws into the notebook
    notebook = nbformat.read(path, as_version=4)
    saved_figures = count_figures(notebook)
    # With no folders to search, the only kernel is that of this interpreter.
    kernel = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    NotebookClient(notebook, km=kernel, timeout=600).execute(cwd=tmp_path, cleanup_kc=True)
    assert count_figures(notebook) == saved_figures


@every_notebook
def test_notebook_is_saved_with_clean_output(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    counts = [cell.execution_count for cell in notebook.cells if cell.cell_type == "code"]
    assert counts == list(range(1, len(counts) + 1))
    assert count_figures(notebook) > 0
    for output in outputs_of(notebook):
        assert output.output_type != "error"
        text = output.get("text") or output.data["text/plain"]
        assert not re.search(r"Warning:|\d%\||/(tmp|home|usr|Users)/", text), "a warning, progress bar or local path"
