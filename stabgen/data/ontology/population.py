"""The uniform distribution on the terms of an ontology, with their vectors and labels."""

import hashlib
import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from stabgen.core.population import Samples
from stabgen.data.ontology.graph import HIERARCHY, Graph, indicator_rows
from stabgen.data.ontology.listing import relation_name
from stabgen.data.ontology.reading import read_listing
from stabgen.data.sampling import draw_uniform, uniform_block_size
from stabgen.data.tables.notices import warn_of
from stabgen.data.tables.options import as_names
from stabgen.data.tables.spelling import fold
from stabgen.text import listed
from stabgen.validation import ArgumentError, Floats, Integers, flag, suggestion, whole_numbers

EXAMPLE = Path(__file__).with_name("instruments.csv")
_BUCKETS = whole_numbers(1, 2**16)
# Definitions often cite their parents by id, which would put the links among the features.
_CITED_ID = re.compile(r"\b[^\W\d]\w{0,30}:\d{3,}\b")
# Chinese and Japanese put no spaces between words, so each of their characters counts as one.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(f"[{_UNSPACED}]|[^\\W_{_UNSPACED}]+")
# Nearly every definition has some of these, and they would take most of a vector's unit length.
_FUNCTION_WORD = re.compile(
    "an?|the|and|or|of|in|on|at|to|by|for|from|with|as|is|are|be|has|have|that|which|its?"
)


class Ontology:
    """The terms of an ontology, drawn uniformly and with replacement, so that samples are exactly i.i.d.

    Parameters
    ----------
    path : path, optional
        A local OBO file or table of child and parent, gzipped or not. URLs are never fetched. The default
        is the shipped example, on musical instruments.
    relations : sequence of str
        The relations that make one term the parent of another.
    buckets : int
        The number of columns that words are hashed into.
    ignore_dangling : bool
        Whether a link to a missing or obsolete parent is left out, instead of being an error.
    encoding, separator, sheet, header_row, last_row : optional
        Overrides of the reader's guesses. All but ``encoding`` concern tables only.

    Attributes
    ----------
    ids, names, definitions : tuple of str
        The current terms, sorted by id. The rows of every array are in this order.
    vectors : sparse array of shape (terms, buckets + 1)
        The hashed words of each name and definition, and a constant, scaled to norm 1.
    ancestry : sparse array of shape (terms, terms)
        The indicator of each term and its ancestors, scaled to norm 1.
    depth, position : ndarray
        The longest path to a root, and the place in a depth-first walk, each scaled to [-1, 1].
    notices : list of str
        What the reader guessed or left out. Each is also issued as a warning.

    Notes
    -----
    A term may have several parents or no definition, and there may be several roots. The vectors ignore
    English function words, such as "the". An OBO file is read by these rules:

    - Several ``[Term]`` stanzas with one id are one term, and different names in them are an error.
    - Of several names or definitions in one stanza, the first is taken, with a notice.
    - A link with ``gci_relation``, ``all_only``, a cardinality of 0 or only a maximum gives no parent, with a
      notice. Nor does an undeclared ``owl:Thing``.
    - ``BFO:0000050``, or a ``[Typedef]`` with that ``xref``, is ``part_of``.
    - A parent may be named by its ``alt_id``.
    - No reasoner is run, so ``intersection_of``, ``union_of``, ``equivalent_to`` and ``owl-axioms`` are
      ignored.

    Examples
    --------
    >>> instruments = Ontology()
    >>> instruments.definitions[instruments.index("Viola")]
    'A bowed lute with four strings, tuned a fifth below the violin.'
    """

    name = "ontology"

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        relations: Sequence[str] = HIERARCHY,
        buckets: int = 4096,
        ignore_dangling: bool = False,
        encoding: str | None = None,
        separator: str | None = None,
        sheet: str | int | None = None,
        header_row: int | None = None,
        last_row: int | None = None,
    ) -> None:
        if not isinstance(path, str | os.PathLike | None):
            raise ArgumentError("path", path, "the path of a local file")
        chosen = [relation_name(name) for name in as_names("relations", relations)]
        if not chosen:
            raise ArgumentError("relations", relations, "a list of at least one relation, such as [is_a]")
        buckets, lenient = _BUCKETS.integer("buckets", buckets), flag("ignore_dangling", ignore_dangling)
        listing = read_listing(
            EXAMPLE if path is None else Path(path),
            encoding=encoding,
            separator=separator,
            sheet=sheet,
            header_row=header_row,
            last_row=last_row,
        )
        graph = Graph.of(listing, chosen, ignore_dangling=lenient)
        self.source, self.notices = Path(listing.source).name, [] if path is None else listing.notices
        self.ids = tuple(term.id for term in graph.terms)
        self.names = tuple(term.name for term in graph.terms)
        self.definitions = tuple(term.definition for term in graph.terms)
        self.ancestry = _unit_rows(graph.ancestors())
        self.vectors = _unit_rows(hashed_words((f"{t.name} {t.definition}" for t in graph.terms), buckets))
        self.depth, self.position = _centred(graph.depths()), _centred(graph.positions())
        warn_of(self.notices)

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"Ontology({self.source!r}, {len(self):,} terms)"

    def index(self, term: str) -> int:
        """Find the row of a term.

        Parameters
        ----------
        term : str
            An id, or a name in any letter case.

        Returns
        -------
        int
            The term's position in ``ids``, and its row in every array.

        Raises
        ------
        ValueError
            If no term has that id or name, or several share the name.
        """
        if not isinstance(term, str):
            raise ArgumentError("term", term, "an id or a name, as text")
        if term in self.ids:
            return self.ids.index(term)
        rows = self._spellings.get(fold(term), [])
        if len(rows) > 1:
            sharing = listed([self.ids[row] for row in rows])
            raise ArgumentError("term", term, "the name of just one term", f"Give its id: {sharing}.")
        if not rows:
            allowed = f"the id or name of a current term of {self.source}"
            raise ArgumentError("term", term, allowed, suggestion(term, self.names))
        return rows[0]

    @cached_property
    def _spellings(self) -> dict[str, list[int]]:
        rows: dict[str, list[int]] = {}
        for row, spellings in enumerate(zip(self.ids, self.names, strict=True)):
            for spelling in set(map(fold, spellings)):
                rows.setdefault(spelling, []).append(row)
        return rows

    @property
    def data_hash(self) -> str:
        """A SHA-256 of the vectors and labels."""
        # Not cached, since the arrays may be edited in place between two runs.
        digest = hashlib.sha256(f"ontology {self.vectors.shape}".encode())
        for matrix in (self.vectors, self.ancestry):
            digest.update(matrix.indptr.astype("<i4").data)
            digest.update(matrix.indices.astype("<i4").data)
            if not np.array_equal(matrix.data, _unit_values(matrix)):
                digest.update(matrix.data.astype("<f8").data)
        digest.update(np.stack([self.depth, self.position]).astype("<f8").data)
        return digest.hexdigest()

    @property
    def probabilities(self) -> Floats:
        """The probability of each term, which is the same for all."""
        return np.full(len(self), 1 / len(self))

    def block_size(self, n: int) -> int:
        """How many datasets of size ``n`` are drawn at once."""
        return uniform_block_size(len(self), n)

    def draw(self, rng: np.random.Generator, datasets: int, n: int) -> Samples:
        """Draw ``datasets`` i.i.d. samples of ``n`` terms."""
        return draw_uniform(rng, len(self), datasets, n)


def words_of(text: str) -> set[str]:
    """The distinct words of ``text``, without case, cited ids or English function words.

    >>> sorted(words_of("A leaf (PO:0025034) of stage 2; a LEAF."))
    ['2', 'leaf', 'stage']
    """
    plain = _CITED_ID.sub(" ", unicodedata.normalize("NFKC", text).casefold())
    return {word for word in _WORD.findall(plain) if not _FUNCTION_WORD.fullmatch(word)}


def bucket_of(word: str, buckets: int) -> int:
    """The word's column. Unlike Python's ``hash``, it is the same in every process."""
    return int.from_bytes(hashlib.sha256(word.encode()).digest()[:8]) % buckets


def hashed_words(texts: Iterable[str], buckets: int) -> csr_array:
    """A row for each text, with 1 in the buckets of its words and in a last, constant column.

    Nothing is fitted, so no term affects another's vector.
    """
    bucket = cache(partial(bucket_of, buckets=buckets))
    columns, lengths = list[int](), []
    for text in texts:
        row = {buckets, *map(bucket, words_of(text))}
        columns.extend(row)
        lengths.append(len(row))
    return indicator_rows(np.array(columns, dtype=np.int32), lengths, buckets + 1)


def _unit_values(rows: csr_array) -> Floats:
    """Equal entries for each row, a few units of rounding short, so that no norm exceeds 1."""
    lengths = np.diff(rows.indptr)
    return np.repeat((1 - 2.0**-51) / np.sqrt(np.maximum(lengths, 1)), lengths)


def _unit_rows(indicators: csr_array) -> csr_array:
    indicators.data = _unit_values(indicators)
    return indicators


def _centred(values: Integers) -> Floats:
    return np.asarray(2 * values / values.max() - 1)
