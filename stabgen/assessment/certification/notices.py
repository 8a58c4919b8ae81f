"""Signs that new rows come from another distribution than the training table."""

from collections.abc import Mapping, Sequence

from stabgen.data.preprocessing import MAX_CATEGORIES
from stabgen.data.tables import Table
from stabgen.text import shown


def unknown_categories(
    table: Table, known: Mapping[str, tuple[str | None, ...]], spelt_exactly: Sequence[str]
) -> list[str]:
    """A notice for each column in which most values are none of the ``known`` categories."""
    notices = []
    for name, keys in known.items():
        found = table.find(name, "a feature")
        counts = table.text([found])[found][~table.is_missing(found)].value_counts()
        spellings = counts.index if name in spelt_exactly else counts.index.map(table.key)
        unknown = counts[~spellings.isin(keys)]
        # Where only the commonest values were kept, many others are to be expected.
        if unknown.sum() > (0.5 if len(keys) < MAX_CATEGORIES else 0.99) * counts.sum():
            notices.append(
                f"Column {shown(name)}: {unknown.sum():,} of {counts.sum():,} values, such as "
                f"{shown(unknown.index[0])}, are categories that the model does not know. The bound holds "
                "only for rows from the training table's distribution."
            )
    return notices
