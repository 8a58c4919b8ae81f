"""The records of one worksheet of an xlsx workbook."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import Any
from xml.parsers.expat import ExpatError

from python_calamine import CalamineWorkbook

from stabgen.data.tables import sheet_xml
from stabgen.data.tables.options import ReadOptions, Template
from stabgen.data.tables.raw_rows import Record
from stabgen.data.tables.sheet_xml import Sheet
from stabgen.data.tables.sources import SAVE_AS, check_size
from stabgen.data.tables.spelling import cell_text, fold, tidy
from stabgen.data.tables.workbook_size import check_archive, check_sheets, count_cells
from stabgen.errors import option
from stabgen.text import listed, shown
from stabgen.validation import ArgumentError, suggestion


def split_workbook(
    data: bytes, source: str, options: ReadOptions, notices: list[str], like: Template | None
) -> Iterator[Record]:
    """The rows of one worksheet, numbered as the spreadsheet numbers them."""
    with _opened(data, source) as archive:
        sheets = sheet_xml.sheets(archive)
        earlier = like.options.sheet if like and _named(sheets, like.options.sheet) else None
        choices = _choices(sheets, options.sheet or earlier, source)
        is_dense = check_sheets(archive, [sheet.member for sheet in choices], source)
        sheet, records = (
            _first_table(data, archive, choices, options.decimal) if is_dense else (choices[0], None)
        )
        if options.sheet is None:
            _note_sheet(sheet, sheets, source, notices)
        if records is None:
            notices.append(f"{source} has unusual cells, so any dates in it are read as numbers of days.")
            records = _stored_rows(archive, sheet, options.decimal)
        yield from records


def split_protected_workbook(
    data: bytes, source: str, options: ReadOptions, notices: list[str]
) -> Iterator[Record]:
    """The header, then every stored row cut to its width. No cell decides anything about another."""
    with _opened(data, source) as archive:
        sheets = sheet_xml.sheets(archive)
        sheet = _choices(sheets, options.sheet, source)[0]
        if options.sheet is None:
            _note_sheet(sheet, sheets, source, notices)
        count_cells(archive, sheet.member, source)
        cells = sheet_xml.stored_cells(
            archive, sheet.member, sheet_xml.shared_texts(archive), options.decimal
        )
        first = last = previous = size = 0
        for line, row in groupby(cells, key=lambda cell: cell[0]):
            texts = {
                column: text for _, column, text in row if text and (not last or first <= column <= last)
            }
            if not last:
                named = [column for column, text in texts.items() if tidy(text)]
                if not named or line < (options.header_row or 1):
                    continue
                first, last, previous, header = min(named), max(named), line, line
            size += sum(map(len, texts.values()))
            check_size(source, size=size, rows=line - header, columns=last - first + 1)
            # A spreadsheet does not store a row that is wholly empty.
            yield from ((gap, []) for gap in range(previous + 1, line))
            yield line, [texts.get(column, "") for column in range(first, last + 1)]
            previous = max(previous, line)


@contextmanager
def _opened(data: bytes, source: str) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if "xl/workbook.xml" not in archive.namelist():
                raise ValueError(f"{source} is a zip archive, but not an xlsx workbook. Unpack it. {SAVE_AS}")
            check_archive(archive, source)
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, KeyError, ExpatError) as error:
        raise ValueError(f"{source} is a damaged or locked workbook ({error}). {SAVE_AS}") from None


def _named(sheets: list[Sheet], wanted: str | None) -> Sheet | None:
    by_number = {str(number): sheet for number, sheet in enumerate(sheets, start=1)}
    return (by_number | {fold(sheet.name): sheet for sheet in sheets}).get(fold(wanted or ""))


def _choices(sheets: list[Sheet], wanted: str | None, source: str) -> list[Sheet]:
    """The sheet that is wanted, or else the visible ones."""
    if wanted is None:
        if visible := [sheet for sheet in sheets if sheet.is_visible]:
            return visible
        raise ValueError(f"{source} has no visible worksheet. Name one with {option('sheet')}.")
    if sheet := _named(sheets, wanted):
        return [sheet]
    names = [sheet.name for sheet in sheets]
    raise ArgumentError("sheet", wanted, f"one of {listed(names)}", suggestion(wanted, names))


def _note_sheet(sheet: Sheet, sheets: list[Sheet], source: str, notices: list[str]) -> None:
    if len(sheets) > 1:
        names = listed([each.name for each in sheets])
        notices.append(f"{source}: read sheet {shown(sheet.name)} of {names} (override: {option('sheet')}).")


def _first_table(
    data: bytes, archive: zipfile.ZipFile, choices: list[Sheet], decimal: str | None
) -> tuple[Sheet, Iterator[Record] | None]:
    """The first sheet that is no cover, with its rows, or with None if calamine cannot convert a cell."""
    sheet = choices[0]
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        # A cover sheet is narrow or short.
        for sheet in choices:
            cells = workbook.get_sheet_by_name(sheet.name)
            if cells.height > 2 and cells.width > 1:
                break
        else:
            sheet, cells = choices[0], workbook.get_sheet_by_name(choices[0].name)
        rows, (top, left) = cells.to_python(skip_empty_area=True), cells.start or (0, 0)
    except BaseException as error:
        # A panic of its Rust code is no Exception, and its class cannot be imported.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        return sheet, None
    if any(type(cell) is float and abs(cell) >= 2**53 for row in rows for cell in row):
        # calamine rounds a long identifier, whose digits the file may still hold.
        for line, column, text in sheet_xml.stored_cells(archive, sheet.member, [], decimal):
            if len(text) > 15 and text.lstrip("-").isdecimal():
                rows[line - top - 1][column - left - 1] = text
    return sheet, (
        (line, [_as_text(cell, decimal) for cell in row]) for line, row in enumerate(rows, top + 1)
    )


def _as_text(cell: Any, decimal: str | None) -> str:
    return sheet_xml.number_text(cell, decimal) if isinstance(cell, float) else cell_text(cell)


def _stored_rows(archive: zipfile.ZipFile, sheet: Sheet, decimal: str | None) -> Iterator[Record]:
    cells = sheet_xml.stored_cells(archive, sheet.member, sheet_xml.shared_texts(archive), decimal)
    previous = width = 0
    for line, row in groupby(cells, key=lambda cell: cell[0]):
        if texts := {column: text for _, column, text in row if text}:
            yield from ((gap, [""] * min(width, 2)) for gap in range(previous + 1, line))
            previous, width = line, max(width, *texts)
            yield line, [texts.get(column, "") for column in range(1, max(texts) + 1)]
