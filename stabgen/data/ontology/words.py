"""A term's text as a set of hashed words. Nothing is fitted, so no term affects another's vector."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable
from functools import cache, partial

import numpy as np
from scipy.sparse import csr_array

from stabgen.data.ontology.graph import indicator_rows

# Definitions often cite their parents by id, which would put the links among the features.
_CITED_ID = re.compile(r"\b[^\W\d]\w{0,30}:\d{3,}\b")
# Chinese and Japanese put no spaces between words, so each of their characters counts as one.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(f"[{_UNSPACED}]|[^\\W_{_UNSPACED}]+")
# Nearly every definition has some of these, and they would take most of a vector's unit length.
_FUNCTION_WORD = re.compile(
    "an?|the|and|or|of|in|on|at|to|by|for|from|with|as|is|are|be|has|have|that|which|its?"
)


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
    """A row for each text, with 1 in the buckets of its words and in a last, constant column."""
    bucket = cache(partial(bucket_of, buckets=buckets))
    columns, lengths = list[int](), []
    for text in texts:
        row = {buckets, *map(bucket, words_of(text))}
        columns.extend(row)
        lengths.append(len(row))
    return indicator_rows(np.array(columns, dtype=np.int32), lengths, buckets + 1)
