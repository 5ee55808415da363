"""XLSX, as ECMA-376 describes it. A library that takes each cell alone is 20 times slower."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape
from itertools import count

from studyapp.analysis.writing.tables import Cells, Table
from studyapp.analysis.writing.zips import as_zip

SHEET_ROWS = 1_048_576
CELL_LETTERS = 32_767
# What XML cannot hold is written _x001B_, and so is the start of a text that looks like that.
UNWRITABLE = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
SCHEMAS = "http://schemas.openxmlformats.org"
MAIN = f'xmlns="{SCHEMAS}/spreadsheetml/2006/main"'
RELATIONSHIPS = f"{SCHEMAS}/officeDocument/2006/relationships"
CONTENT_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"
FONT = '<sz val="11"/><name val="Calibri"/>'
# The second cell format is the header's, in bold.
STYLES = f"""<styleSheet {MAIN}>
<fonts count="2"><font>{FONT}</font><font><b/>{FONT}</font></fonts>
<fills count="2">
<fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill>
</fills>
<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>
<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>
<cellXfs count="2">
<xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/>
<xf numFmtId="0" fontId="1" fillId="0" borderId="0" xfId="0" applyFont="1"/>
</cellXfs>
<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>
</styleSheet>"""
SHEET_START = f"""{DECLARATION}<worksheet {MAIN}>
<sheetViews><sheetView workbookViewId="0">
<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/>
</sheetView></sheetViews>
<sheetFormatPr defaultColWidth="15" defaultRowHeight="15"/>
<sheetData>"""
TextNumbers = defaultdict[str, int]  # cells give a text by its number, in the order of first use


def as_xlsx(tables: Mapping[str, Table]) -> Iterator[bytes]:
    """A table that is longer than a sheet goes on in the next: "answers", "answers 2"."""
    texts: TextNumbers = defaultdict(count().__next__)
    sheets = {}
    for name, table in tables.items():
        for number, first in enumerate(range(0, len(table) or 1, SHEET_ROWS - 1), 1):
            rows = range(first, min(first + SHEET_ROWS - 1, len(table)))
            sheets[name if number == 1 else f"{name} {number}"] = _sheet(table, rows, texts)
    # Each by its path in xl/, with its kind. The texts come last, when all are known.
    parts: dict[str, tuple[str, Iterable[bytes]]] = {
        f"worksheets/sheet{number}.xml": ("worksheet", sheet)
        for number, sheet in enumerate(sheets.values(), 1)
    }
    parts["styles.xml"] = "styles", _xml(STYLES)
    parts["sharedStrings.xml"] = "sharedStrings", _shared_texts(texts)
    kinds = {path: kind for path, (kind, _) in parts.items()}
    files = {
        "[Content_Types].xml": _content_types({"workbook.xml": "sheet.main", **kinds}),
        "_rels/.rels": _relationships({"xl/workbook.xml": "officeDocument"}),
        "xl/workbook.xml": _workbook(sheets),
        "xl/_rels/workbook.xml.rels": _relationships(kinds),
    }
    return as_zip(files | {f"xl/{path}": pieces for path, (_, pieces) in parts.items()})


def _sheet(table: Table, rows: range, texts: TextNumbers) -> Iterator[bytes]:
    """Rows and cells have no address, so each follows the one before it."""

    def cell_xml(cell: object) -> str:
        if cell is None or cell == "":
            return "<c/>"
        if isinstance(cell, str):
            return f'<c t="s"><v>{texts[cell]}</v></c>'
        if isinstance(cell, bool):
            return f'<c t="b"><v>{cell:d}</v></c>'
        return f"<c><v>{cell}</v></c>"

    def cells_xml(_: Sequence[str], cells: Cells) -> bytes:
        return "".join(map(cell_xml, cells)).encode()

    header = "".join(f'<c s="1" t="s"><v>{texts[column]}</v></c>' for column in table.columns)
    yield f"{SHEET_START}<row>{header}</row>".encode()
    yield from table.pieces(cells_xml, (b"<row>", b"", b"</row>"), rows)
    yield b"</sheetData></worksheet>"


def _shared_texts(texts: TextNumbers) -> Iterator[bytes]:
    yield f'{DECLARATION}<sst {MAIN} uniqueCount="{len(texts)}">'.encode()
    for text in texts:
        writable = UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", text[:CELL_LETTERS])
        yield f'<si><t xml:space="preserve">{escape(writable, quote=False)}</t></si>'.encode()
    yield b"</sst>"


def _workbook(names: Iterable[str]) -> Iterable[bytes]:
    sheets = "".join(
        f'<sheet name="{escape(name)}" sheetId="{number}" r:id="rId{number}"/>'
        for number, name in enumerate(names, 1)
    )
    return _xml(
        f'<workbook {MAIN} xmlns:r="{RELATIONSHIPS}">'
        f"<bookViews><workbookView/></bookViews><sheets>{sheets}</sheets></workbook>"
    )


def _relationships(kinds: Mapping[str, str]) -> Iterable[bytes]:
    listed = "".join(
        f'<Relationship Id="rId{number}" Type="{RELATIONSHIPS}/{kind}" Target="{path}"/>'
        for number, (path, kind) in enumerate(kinds.items(), 1)
    )
    namespace = f"{SCHEMAS}/package/2006/relationships"
    return _xml(f'<Relationships xmlns="{namespace}">{listed}</Relationships>')


def _content_types(kinds: Mapping[str, str]) -> Iterable[bytes]:
    listed = "".join(
        f'<Override PartName="/xl/{path}" ContentType="{CONTENT_TYPE}.{kind}+xml"/>'
        for path, kind in kinds.items()
    )
    return _xml(
        f'<Types xmlns="{SCHEMAS}/package/2006/content-types">'
        '<Default Extension="rels" '
        'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
        f'<Default Extension="xml" ContentType="application/xml"/>{listed}</Types>'
    )


def _xml(text: str) -> Iterable[bytes]:
    return [f"{DECLARATION}{text}".encode()]
