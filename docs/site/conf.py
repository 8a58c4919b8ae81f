"""Sphinx's settings. Nothing here may fetch anything, while the site is built or while it is read."""

import logging
import re

from pygments.lexers.special import TextLexer
from sphinx.application import Sphinx
from sphinx_gallery.sorting import ExplicitOrder

import stabgen

project = "stabgen"
release = stabgen.__version__
root_doc = "README"
extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "numpydoc",
    "sphinx_click",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["examples", "sg_execution_times.rst"]
default_role = "py:obj"
# Options such as --delta and primes such as (4') must stay as they were typed.
smartquotes = False
# The literal blocks of docstrings are formulas.
highlight_language = "none"

myst_enable_extensions = ["html_image"]
myst_heading_anchors = 4

autodoc_typehints = "none"
autosummary_generate = False
numpydoc_show_class_members = False
numpydoc_class_members_toctree = False

# In the order of the gallery's header.
_EXAMPLES = (
    "paper_experiment refute_bound own_study compare_bounds own_learners worst_case own_network audit_tail "
    "cv_coverage norm_bound certify_model private_model reusable_holdout"
)
sphinx_gallery_conf = {
    "examples_dirs": "examples",
    "gallery_dirs": "gallery",
    "filename_pattern": r"\.py$",
    "within_subsection_order": ExplicitOrder([*(f"{name}.py" for name in _EXAMPLES.split()), "*"]),
    "abort_on_example_error": True,
    "capture_repr": (),
    "download_all_examples": False,
    "image_srcset": ["2x"],
    "write_computation_times": False,
}

html_theme = "furo"
html_title = f"stabgen {release}"
html_static_path = ["static"]
html_css_files = ["manual.css"]
html_copy_source = False
html_show_copyright = False


def commands_as_code(app: Sphinx, context: object, lines: list[str]) -> None:
    """Show the example commands of a help text as code, and not as lines of prose."""
    block = re.compile(r"(?:^\| .*\n)+", re.MULTILINE)
    text = block.sub(lambda found: "::\n\n" + re.sub(r"(?m)^\|", "  ", found[0]), "\n".join([*lines, ""]))
    lines[:] = text.split("\n")


def setup(app: Sphinx) -> None:
    # A dependency of the theme turns on all logging, and fontTools then reports every glyph of a PDF.
    logging.getLogger("fontTools").setLevel(logging.WARNING)
    app.connect("sphinx-click-process-description", commands_as_code)
    app.add_lexer("csv", TextLexer)
