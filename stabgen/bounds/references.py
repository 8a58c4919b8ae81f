"""The works that the bounds come from, as short citations and as BibTeX."""

from stabgen.core.bound import Bound
from stabgen.core.citation import Citation, Reference
from stabgen.version import __version__

STABGEN = Reference(
    "stabgen",
    "misc",
    "stabgen",
    {
        "author": "{The stabgen developers}",
        "title": "{stabgen}: generalization bounds from uniform stability",
        "year": "2026",
        "note": f"Software, version {__version__}. Its proofs are model-written and not peer-reviewed",
    },
)
ZHU_HUA_GAO = Reference(
    "Zhu, Hua and Gao (2022)",
    "article",
    "zhu2022two",
    {
        "author": "Zhu, Linli and Hua, Gang and Gao, Wei",
        "title": "Two classes of {LOO} uniform stability and generalization bounds of ontology learning "
        "algorithm",
        "journal": "CAAI Transactions on Intelligent Systems",
        "volume": "17",
        "number": "3",
        "pages": "471--479",
        "year": "2022",
        "doi": "10.11992/tis.202101015",
    },
)
FELDMAN_VONDRAK = Reference(
    "Feldman and Vondrák (2018)",
    "inproceedings",
    "feldman2018generalization",
    {
        "author": "Feldman, Vitaly and Vondrák, Jan",
        "title": "Generalization bounds for uniformly stable algorithms",
        "booktitle": "Advances in Neural Information Processing Systems 31",
        "year": "2018",
        "eprint": "1812.09859",
        "archiveprefix": "arXiv",
    },
)
BOUSQUET_ELISSEEFF = Reference(
    "Bousquet and Elisseeff (2002)",
    "article",
    "bousquet2002stability",
    {
        "author": "Bousquet, Olivier and Elisseeff, André",
        "title": "Stability and generalization",
        "journal": "Journal of Machine Learning Research",
        "volume": "2",
        "pages": "499--526",
        "year": "2002",
    },
)
BOUSQUET_KLOCHKOV_ZHIVOTOVSKIY = Reference(
    "Bousquet, Klochkov and Zhivotovskiy (2020)",
    "inproceedings",
    "bousquet2020sharper",
    {
        "author": "Bousquet, Olivier and Klochkov, Yegor and Zhivotovskiy, Nikita",
        "title": "Sharper bounds for uniformly stable algorithms",
        "booktitle": "Conference on Learning Theory",
        "pages": "610--626",
        "year": "2020",
        "eprint": "1910.07833",
        "archiveprefix": "arXiv",
    },
)
SOLOFF_BARBER_WILLETT = Reference(
    "Soloff, Barber and Willett (2024)",
    "article",
    "soloff2024bagging",
    {
        "author": "Soloff, Jake A. and Barber, Rina Foygel and Willett, Rebecca",
        "title": "Bagging provides assumption-free stability",
        "journal": "Journal of Machine Learning Research",
        "volume": "25",
        "number": "131",
        "pages": "1--35",
        "year": "2024",
        "eprint": "2301.12600",
        "archiveprefix": "arXiv",
    },
)
HOEFFDING = Reference(
    "Hoeffding (1963)",
    "article",
    "hoeffding1963probability",
    {
        "author": "Hoeffding, Wassily",
        "title": "Probability inequalities for sums of bounded random variables",
        "journal": "Journal of the American Statistical Association",
        "volume": "58",
        "number": "301",
        "pages": "13--30",
        "year": "1963",
        "doi": "10.1080/01621459.1963.10500830",
    },
)
CLOPPER_PEARSON = Reference(
    "Clopper and Pearson (1934)",
    "article",
    "clopper1934use",
    {
        "author": "Clopper, C. J. and Pearson, E. S.",
        "title": "The use of confidence or fiducial limits illustrated in the case of the binomial",
        "journal": "Biometrika",
        "volume": "26",
        "number": "4",
        "pages": "404--413",
        "year": "1934",
        "doi": "10.1093/biomet/26.4.404",
    },
)


def our_proof(section: str) -> Citation:
    """A section of docs/proofs.md."""
    return Citation(STABGEN, section)


def the_paper(place: str) -> Citation:
    """A place on the one page of Zhu, Hua and Gao that was available."""
    return Citation(ZHU_HUA_GAO, place, "original")


def works_to_cite(bound: Bound) -> list[Reference]:
    """Each work once. A published bound needs no citation of our proof."""
    works = {citation.reference.key: citation.reference for citation in bound.citations}
    return [work for work in works.values() if not (bound.published and work is STABGEN)]
