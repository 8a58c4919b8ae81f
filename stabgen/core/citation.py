"""A work, and a place in it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

SourceCheck = Literal["original", "restatement", "abstract", "memory"]

SOURCE_CHECKS: dict[SourceCheck, str] = {
    "original": "read in the original",
    "restatement": "constants checked against a restatement, not against the original",
    "abstract": "order checked against the abstract; constants and theorem number from memory",
    "memory": "from memory, not checked against the original",
}

_TEX_ACCENTS = str.maketrans({"á": r"{\'a}", "é": r"{\'e}"})


@dataclass(frozen=True)
class Reference:
    """A work. ``short`` is how a table names it, and ``fields`` are those of its BibTeX entry."""

    short: str
    kind: str
    key: str
    fields: Mapping[str, str]

    @property
    def bibtex(self) -> str:
        lines = [f"  {name} = {{{value.translate(_TEX_ACCENTS)}}}," for name, value in self.fields.items()]
        return "\n".join([f"@{self.kind}{{{self.key},", *lines, "}"])

    def __str__(self) -> str:
        title = self.fields["title"].replace("{", "").replace("}", "")
        venue = self.fields.get("journal") or self.fields.get("booktitle")
        return f'{self.short}, "{title}", {venue}'


@dataclass(frozen=True)
class Citation:
    """A place in a work, and how our account of it was checked. Our own proofs have no such check."""

    reference: Reference
    place: str
    checked: SourceCheck | None = None

    @property
    def short(self) -> str:
        return f"{self.reference.short}, {self.place}"

    def __str__(self) -> str:
        if self.checked is None:
            return f'stabgen, docs/proofs.md, "{self.place}".'
        return f"{self.reference}, {self.place} ({SOURCE_CHECKS[self.checked]})."
