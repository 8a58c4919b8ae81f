"""A cut of the figures' font. Matplotlib reads a whole font for each PDF, which takes longer than drawing."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from fontTools import subset
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text

_CHARACTERS = {*map(chr, range(32, 127)), *"\n\xa0βγδε±×−–’′“”…√∞≤≥⁻⁰¹²³⁴⁵⁶⁷⁸⁹"}
# Only this font is known to have them all.
_FAMILY = "DejaVu Sans"


@contextmanager
def small_font() -> Iterator[Path]:
    """A temporary font file with the characters of our own texts."""
    options = subset.Options(
        hinting=False, legacy_kern=True, notdef_outline=True, name_IDs=["*"], name_legacy=True
    )
    options.drop_tables += ["GSUB", "GPOS", "GDEF", "MATH", "FFTM"]
    subsetter = subset.Subsetter(options)
    subsetter.populate(text="".join(_CHARACTERS))
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        with subset.load_font(_whole(), options, dontLoadGlyphNames=True) as font:
            subsetter.subset(font)
            font.save(path := Path(folder, "small.ttf"))
        yield path


def use_small_font(figure: Figure, path: Path) -> None:
    """Give it to each text that looks the same in it."""
    if font_manager.findfont(font_manager.FontProperties()) != _whole():
        return
    for text in figure.findobj(Text):
        if text.get_fontweight() == "normal" and _CHARACTERS.issuperset(text.get_text()):
            text.get_fontproperties().set_file(path)


def _whole() -> str:
    return font_manager.findfont(
        font_manager.FontProperties(family=[_FAMILY], style="normal", weight="normal")
    )
