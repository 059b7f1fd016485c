"""Build the manual with ``sphinx-build -W docs docs/_build/html``. It needs no network."""

import biofs

project = "biofs"
author = "The biofs contributors"
release = biofs.__version__

extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]
exclude_patterns = ["_build", "jupyter_execute", "vignettes/README.md", "**/.ipynb_checkpoints"]
templates_path = ["_templates"]

myst_heading_anchors = 3
nb_execution_mode = "off"  # the notebooks are saved with their output, and the tests run them

# A package's public names are its __all__, which lazy_loader fills from __init__.pyi.
autosummary_ignore_module_all = False
autosummary_imported_members = True
# On macOS and Windows, its file would be that of the class Prepare.
autosummary_filename_map = {"biofs.transforms.prepare": "biofs.transforms.prepare-function"}
autodoc_member_order = "bysource"
autodoc_typehints = "description"
autodoc_typehints_description_target = "documented_params"
napoleon_google_docstring = False
# These sections are prose and lists of fields, which napoleon would take for names of types.
napoleon_custom_sections = ["Returns"]

html_theme = "furo"
html_title = f"biofs {release}"
html_show_copyright = False
