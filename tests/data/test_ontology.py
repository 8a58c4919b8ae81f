"""Reading an ontology, and the vectors and labels that follow from it."""

import gzip
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from stabgen.ontology import Ontology, fit

pytestmark = pytest.mark.filterwarnings("ignore::stabgen.TableNotice")

OBO = """format-version: 1.2

[Term]
id: X:1
name: plant
def: "A green thing, see X:000002." [ref]

[Term]
id: X:2
name: organ
relationship: part_of X:1 ! plant

[Term]
id: X:3
name: leaf
def: "A flat, green organ." []
is_a: X:2 {source="x"} ! organ
relationship: part_of X:1
relationship: develops_from X:4

[Term]
id: X:4
name: rosée

[Term]
id: X:5
name: old
is_obsolete: true

[Typedef]
id: part_of
"""
TABLE = """child,relation,parent,name,definition
X:3,is_a,X:2,leaf,"A flat, green organ."
X:3,part of,X:1,,
X:2,part_of,X:1,organ,
X:1,,,plant,A green thing see
X:4,,,rosée,
"""


@pytest.fixture
def read(tmp_path):
    def from_content(content, **options):
        (tmp_path / "o").write_bytes(content if isinstance(content, bytes) else content.encode())
        return Ontology(tmp_path / "o", **options)

    return from_content


def test_labels_and_vectors_by_hand(read):
    terms = read(OBO)
    assert terms.names == ("plant", "organ", "leaf", "rosée")
    ancestors = np.array([[1, 0, 0, 0], [1, 1, 0, 0], [1, 1, 1, 0], [0, 0, 0, 1]])
    assert terms.ancestry.toarray() == pytest.approx(ancestors / np.sqrt([[1], [2], [3], [1]]))
    assert terms.depth.tolist() == [-1, 0, 1, -1]
    assert terms.position == pytest.approx([-1, -1 / 3, 1 / 3, 1])
    # plant and leaf have four words each, and share "green" and the constant. No link shows in a vector.
    products = (terms.vectors @ terms.vectors.T).toarray()
    assert (products[0, 2], products[0, 1], *np.diag(products)) == pytest.approx(
        (2 / 5, 0.1**0.5, 1, 1, 1, 1)
    )
    assert "1 obsolete" in terms.notices[0]
    assert "develops_from" in terms.notices[1]
    assert read(OBO, relations=["is_a"]).ancestry.nnz == 5
    assert read(OBO, relations=["is_a", "develops_from"]).ancestry[2, 3] > 0


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(OBO.encode()),
        OBO.replace("\n", "\r\n").encode("utf-8-sig"),
        OBO.encode("utf-16"),
        OBO.encode("utf-32"),
        OBO.encode("cp1252"),
        OBO.replace("\n\n", "\n"),
        OBO.replace("\n", "\n\n! a comment\n"),
        TABLE,
        "Terms\n\n" + TABLE.replace(",", ";").replace("child;", " Child ;"),
    ],
    ids=["gzip", "crlf", "utf-16", "utf-32", "cp1252", "no blank lines", "comments", "table", "semicolons"],
)
def test_every_form_is_the_same_population(read, content):
    assert read(content).data_hash == read(OBO).data_hash


def test_the_hash_follows_edited_values(read):
    terms = read(TABLE)
    before = terms.data_hash
    terms.vectors.data[0] /= 2
    assert terms.data_hash != before


def test_a_bare_list_of_links_has_implied_roots(read):
    assert read("child,parent\nb,a\nc,b\nc,z\n").ids == ("a", "b", "c", "z")


@pytest.mark.parametrize("cell", ["7|Salt, fine", "7.0|salt, FINE", "7; Tea", "7|,Tea,"])
def test_a_cell_may_list_parents_in_other_spellings(read, cell):
    terms = read(f'child,parent\n7,\n"Salt, fine",\nTea,\nx,"{cell}"\ny,"Salt, fine"\n')
    assert terms.ids == ("7", "Salt, fine", "Tea", "x", "y")
    assert terms.ancestry[[3]].indices.tolist() == [0, 2 if "Tea" in cell else 1, 3]
    assert terms.ancestry[[4]].indices.tolist() == [1, 4]
    assert any("'7.0' as '7'" in notice for notice in terms.notices) == ("7.0" in cell)


def test_a_replacement_character_is_no_fault_of_the_encoding(read):
    assert read(OBO.replace("é", "\ufffd")).names[3] == "ros\ufffde"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (OBO.replace("name: plant", "name: plant\nis_a: X:3"), r"line 6: 'X:1' is its own ancestor.*'X:3'"),
        (OBO.replace("is_a: X:2", "is_a: X:9"), "line 17: the parent 'X:9' of 'X:3' is not a term"),
        (OBO.replace("is_a: X:2", "is_a: X:5"), "'X:5' of 'X:3' is obsolete"),
        (OBO.replace("id: X:4", "id: X:2"), "already used on line 8"),
        (OBO.replace("id: X:4\n", ""), "line 21: this .Term. has no id"),
        (OBO.replace("name: organ", "what is this"), "line 10"),
        (TABLE.replace("part_of,X:1", "part_of,X:7"), "line 4: the parent 'X:7'"),
        ("child,parent\na,a\n", "line 2: 'a' is its own ancestor"),
        ("size,weight\n1,2\n", "is no ontology"),
        ('<?xml version="1.0"?><rdf:RDF>', "OWL"),
        ("[Term]\nid: a\n", "no hierarchy"),
        ("child,parent\n", "no rows.*read as a table"),
        ("child,parent\nb,a\n,a\n", "line 3: the child is empty"),
        ("child,parent,obsolete\nb,a,maybe\n", "line 2: obsolete must be"),
        ("child,parent,name\nb,a,x\nb,c,y\n", "line 3: 'b' has the name 'y' here, and 'x'"),
        ("child,parent,name\nb,a,x\nchild,parent,y\n", "line 3: this row repeats"),
    ],
    ids=lambda value: str(value)[-12:],
)
def test_a_fault_is_named_by_term_or_line(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("clauses", "is_parent"),
    [
        ("\n[Term]\nid: X:2\nis_a: X:1", True),
        ('name: a\nname: b\ndef: "c" []\ndef: "d" []\nis_a: X:1', True),
        ("is_a: X:1 ! not a gci_relation", True),
        ('is_a: X:1 {note="gci_relation=x, all_only=true} !"} ! {gci_relation="x"}', True),
        ("is_a: owl:Thing ! see C:\\\nis_a: X:1", True),
        ("comment: see C:\\\nis_a: X:1", True),
        ("is_a: \\\nX:1", True),
        ("name: a\fis_a: X:1", True),
        ('def: "a \\\nis_a: X:1" []', False),
        ("relationship: OBO_REL:part_of X:1", True),
        ("relationship: in X:1\n[Typedef]\nid: in\nxref: BFO:0000050 ! part of", True),
        ('is_a: X:1 {gci_filler="X:3", gci_relation="part_of"}', False),
        ('relationship: part_of X:1 {source="a, b", all_only="true"}', False),
        ('relationship: part_of X:2 {all_only="true"}', False),
        ('relationship: part_of X:1 {all_only="true", all_some="true"}', True),
        ('relationship: part_of X:1 {all_only="false"}', True),
        ("relationship: part_of X:1 {cardinality=0}", False),
        ('relationship: part_of X:1 {cardinality="10"}', True),
        ('relationship: part_of X:1 {maxCardinality="1"}', False),
        ('relationship: part_of X:1 {maxCardinality="2", minCardinality="1"}', True),
    ],
)
def test_which_obo_clauses_make_a_parent(read, clauses, is_parent):
    terms = read(f"[Term] ! the root\nid: X:1\n[Term] !\nid: X:3\nis_a: X:1\n[Term] !\nid: X:2\n{clauses}\n")
    assert (terms.ids, terms.ancestry.nnz) == (("X:1", "X:2", "X:3"), 4 + is_parent)


def test_a_term_keeps_its_first_name_without_qualifiers(read):
    terms = read(OBO.replace("name: organ", 'name: {2-yl}organ {http://a.org/b="c"}\nname: member'))
    assert terms.names[1] == "{2-yl}organ"
    assert "several: 'X:2'" in terms.notices[0]


def test_a_small_file_that_unpacks_hugely_is_refused(read):
    links = pd.DataFrame({"child": ["a" * 1000] * 5000, "parent": "b"})
    for packed in (gzip.compress((OBO + "\n" * 5_000_000).encode()), links.to_parquet()):
        with pytest.raises(ValueError, match="is too large"):
            read(packed)


def test_dangling_links_can_be_left_out(read):
    assert "'X:9'" in read(OBO.replace("is_a: X:2", "is_a: X:9"), ignore_dangling=True).notices[-1]


def test_a_large_ontology_stays_sparse_and_a_learner_refuses_it_before_allocating(read):
    terms = read("child,parent\n" + "".join(f"term {i},term {i // 4}\n" for i in range(1, 12_000)))
    assert terms.vectors.nnz + terms.ancestry.nnz < 12 * len(terms)
    fit(n=30)  # loads the learner, so that its imports are not measured
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=r"12,000 rows.*max_kernel_rows"):
            fit(terms, n=20_000)
        assert tracemalloc.get_traced_memory()[1] < 1e6
    finally:
        tracemalloc.stop()
