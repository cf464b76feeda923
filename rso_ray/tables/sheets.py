"""Any source of a table as a header and numbered rows of cells, wherever in the file the table starts."""

import csv
import io
import os
import statistics
import zipfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from rso_ray.errors import InputError
from rso_ray.schema import decode, fold, read_bytes
from rso_ray.tables.export import unguard

MAX_BYTES = 128 * 2**20
MAX_UNPACKED_BYTES = 512 * 2**20
MAX_ROWS = 100_000
MAX_CELLS = 5_000_000
HEADER_LINES = 100  # the header is looked for in this many lines

_SEPARATORS = ",;\t| "
_ZIP, _OLD_EXCEL, _PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1"


@dataclass(frozen=True)
class Sheet:
    """Rows are numbered as a spreadsheet shows them. The `shifted` ones do not line up with the header."""

    header: list[str]
    rows: dict[int, Sequence[Any]]
    separator: str = ""
    shifted: Collection[int] = ()


def read_sheet(source: Any, names: Iterable[str]) -> Sheet:
    """The table in a file, its bytes, an Arrow table or a data frame. Its header is the row with most of `names`."""
    if isinstance(source, str | os.PathLike):
        source = read_bytes(Path(source), MAX_BYTES)
    if not isinstance(source, bytes):
        return _arrow(source)
    if source.startswith(_PARQUET):
        return _parquet(source)
    wanted = {fold(name) for name in names}
    return _workbook(source, wanted) if source.startswith((_ZIP, _OLD_EXCEL)) else _text(decode(source), wanted)


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def _check_size(rows: int = 0, cells: int = 0) -> None:
    if rows > MAX_ROWS or cells > MAX_CELLS:
        raise InputError(
            f"it is beyond the limit of {MAX_ROWS:,} rows or {MAX_CELLS:,} cells; keep only what is needed"
        )


def _arrow(source: Any) -> Sheet:
    try:
        table = pa.table(source)
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise InputError(
            f"give a file's path, an Arrow table or a data frame with one type a column ({error})"
        ) from None
    _check_size(table.num_rows, table.num_rows * table.num_columns)
    # Through text, a 32-bit 0.1 stays 0.1 and does not become 0.10000000149.
    columns = [c.cast(pa.string()).cast(pa.float64()) if c.type == pa.float32() else c for c in table.columns]
    return Sheet(table.column_names, dict(enumerate(zip(*(c.to_pylist() for c in columns), strict=True), 1)))


def _parquet(data: bytes) -> Sheet:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(data))
        _check_size(file.metadata.num_rows, file.metadata.num_rows * file.metadata.num_columns)
        return _arrow(file.read())
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"it is a damaged Parquet file ({error}); write it again") from None


def _workbook(data: bytes, wanted: set[str]) -> Sheet:
    from python_calamine import CalamineError, CalamineWorkbook

    found = []
    try:
        if data.startswith(_ZIP):
            unpacked = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist())
            if unpacked > MAX_UNPACKED_BYTES:
                raise InputError(f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES // 2**20} MiB; trim it")
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for name in book.sheet_names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            _check_size(cells=(sheet.total_height + 1) * (sheet.total_width + 1))
            matches, start = _find_header(sheet.to_python(skip_empty_area=False, nrows=HEADER_LINES), wanted)
            found.append((matches, start, sheet))
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"it cannot be read as a workbook ({error}); save the table alone as .xlsx or CSV") from None
    most, start, sheet = max(found, key=lambda candidate: candidate[0])
    if most and len(rivals := [each.name for matches, _, each in found if matches == most]) > 1:
        raise InputError(f"the sheets {rivals} all have the study's columns; save the one to use as a file of its own")
    return Sheet(*_split(sheet.to_python(skip_empty_area=False, preserve_errors=True), start))


def _text(text: str, wanted: set[str]) -> Sheet:
    top = list(islice(io.StringIO(text[: 2**20], newline=""), HEADER_LINES))
    found = {separator: _find_header(_records(top, separator, strict=False), wanted) for separator in _SEPARATORS}
    separator = max(found, key=lambda candidate: found[candidate][0])
    _check_size(cells=max(text.count(separator), text.count("\n"), text.count("\r")))
    header, rows = _split(_records(io.StringIO(text, newline=""), separator, strict=True), found[separator][1])
    usual = statistics.mode(map(len, rows.values())) if rows else 0
    if header[:1] == ["#"] and separator == " " and usual < len(header):  # a header written as a comment
        del header[0]
    elif header and fold(header[0]) not in wanted:
        header[0] = header[0].removeprefix("#")

    def is_shifted(row: Sequence[str]) -> bool:
        """An unquoted separator moves the cells after it, and so does an empty cell between spaces."""
        if separator == " ":
            return sum(map(bool, row)) != sum(map(bool, header))
        return len(row) > max(len(header), usual) or not all(map(is_blank, row[len(header) :]))

    return Sheet(header, rows, separator, {number for number, row in rows.items() if is_shifted(row)})


def _records(lines: Iterable[str], separator: str, strict: bool) -> Iterator[list[str]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for record in reader:
            yield [unguard(cell) for cell in record] if "'" in "".join(record) else record
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise InputError(f"line {line} is not valid CSV ({error}); check its quotation marks") from None


def _find_header(rows: Iterable[Sequence[Any]], wanted: set[str]) -> tuple[int, int]:
    """The most `wanted` names in one row, and the index of the first such row."""
    counts = [len(wanted.intersection(map(fold, set(row)))) for row in rows] or [0]
    return max(counts), counts.index(max(counts))


def _split(records: Iterable[Sequence[Any]], start: int) -> tuple[list[str], dict[int, Sequence[Any]]]:
    numbered = islice(enumerate(records, 1), start, None)
    filled = ((number, row) for number, row in numbered if not all(map(is_blank, row)))
    _, header = next(filled, (0, []))
    rows = dict(islice(filled, MAX_ROWS + 1))
    _check_size(len(rows), len(rows) * len(header))
    return [str(name) for name in header], rows
