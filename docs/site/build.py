"""Build the manual as an offline site in build/docs/html.

Sphinx works on a copy of the checkout's layout, so the pages' relative links hold as they are, and the files
that the examples write stay in that copy.
"""

import shutil
import sys
from pathlib import Path

from sphinx.cmd.build import main as sphinx

from docs.site import reference

SITE = Path(__file__).resolve().parent
ROOT = SITE.parents[1]
BUILD = ROOT / "build" / "docs"
FOLDERS = ("configs", "docs", "examples", "experiments", "proofs", "results")
CONTENTS = {
    "Start here": "docs/tutorial docs/paper gallery/index docs/glossary",
    "Three questions": "docs/conjectures docs/stability docs/figures",
    "Experiments": "docs/own-work docs/networks docs/configs docs/runs docs/reports docs/experiments",
    "Bounds and learners": "docs/bounds docs/proofs docs/learners",
    "Tables": "docs/certify docs/auditing docs/tables",
    "Privacy and ontologies": "docs/privacy docs/selection docs/private-training docs/ontology",
    "Reference": " ".join(["commands", *(f"api/{module}-module" for module in reference.MODULES)]),
}


def copy_sources(source: Path) -> None:
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("runs", "site", "*.vo"))
    for file in (*ROOT.glob("*.md"), ROOT / "CITATION.cff", ROOT / "LICENSE"):
        shutil.copy(file, source)
    for page in source.glob("results/*/*.md"):
        page.write_text(f"---\norphan: true\n---\n{page.read_text(encoding='utf-8')}", encoding="utf-8")


def write_reference(source: Path) -> None:
    (source / "api").mkdir()
    for name, text in reference.pages():
        (source / "api" / f"{name}.rst").write_text(text, encoding="utf-8")
    (source / "commands.rst").write_text(reference.commands_page(), encoding="utf-8")


def write_contents(source: Path) -> None:
    """Hang the sidebar on the README. Pages that CONTENTS does not name come last."""
    groups = {caption: names.split() for caption, names in CONTENTS.items()}
    placed = {"README", *(name for names in groups.values() for name in names)}
    pages = [
        page for pattern in ("docs/*.md", "*.md", "results/*.md") for page in sorted(source.glob(pattern))
    ]
    found = [page.relative_to(source).with_suffix("").as_posix() for page in pages]
    groups["The project"] = [name for name in found if name not in placed]
    with (source / "README.md").open("a", encoding="utf-8") as readme:
        for caption, names in groups.items():
            readme.write("\n".join(["\n```{toctree}", ":hidden:", f":caption: {caption}", *names, "```\n"]))


def main() -> int:
    source, html = BUILD / "source", BUILD / "html"
    shutil.rmtree(BUILD, ignore_errors=True)
    copy_sources(source)
    write_reference(source)
    write_contents(source)
    options = ["--fail-on-warning", "--quiet", "--conf-dir", SITE, "--doctree-dir", BUILD / "doctrees"]
    if status := sphinx([str(argument) for argument in (*options, source, html)]):
        return status
    print(f"Open {shutil.copy(html / 'README.html', html / 'index.html')}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
