"""Records as bytes. A segment is an Arrow IPC stream of one-row batches, each of which ends in its checksum."""

import itertools
import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from rso_ray.errors import JournalError
from rso_ray.journal.records import KINDS, Record

FORMAT = 1

_COLUMNS = pa.schema(
    [
        ("kind", pa.string()),
        ("time", pa.float64()),
        ("design", pa.int64()),
        ("x", pa.string()),
        ("status", pa.string()),
        ("outputs", pa.map_(pa.string(), pa.float64())),
        ("selected", pa.list_(pa.string())),
        *((f"{stage}_s", pa.float64()) for stage in ("selection", "fit", "infill", "evaluation")),
        ("details", pa.string()),
        pa.field("checksum", pa.uint64(), nullable=False),  # last, so that it is the batch's last eight bytes
    ]
)
_NAMES = frozenset(_COLUMNS.names)
_DECODERS: dict[str, Any] = {"x": json.loads, "outputs": dict, "selected": tuple}
_MESSAGE_START = b"\xff\xff\xff\xff"
_CHECKSUM_BYTES = 8
_BATCHES_AT_ONCE = 64  # a batch in memory is far larger than its record, so holding them all is slow


def segment_paths(run: Path) -> list[Path]:
    return sorted((run / "journal").glob("[0-9]*.arrows"))


def header(follows: int) -> bytes:
    """The start of a segment that comes after `follows` earlier records."""
    return _COLUMNS.with_metadata({"rso_format": str(FORMAT), "follows": str(follows)}).serialize().to_pybytes()


def encode(record: Record) -> bytes:
    fields = vars(record)
    row = {name: value for name, value in fields.items() if name in _NAMES}
    details = {name: value for name, value in fields.items() if name not in _NAMES}
    row |= {"kind": type(record).__name__.lower(), "details": json.dumps(details, default=str), "checksum": 0}
    if "x" in row:
        row["x"] = json.dumps(row["x"])
    if "outputs" in row:
        row["outputs"] = list(row["outputs"].items())
    batch = pa.RecordBatch.from_struct_array(pa.array([row], pa.struct(_COLUMNS)))
    body = batch.serialize().to_pybytes()[:-_CHECKSUM_BYTES]
    return body + _checksum(body)


def read_records(run: Path) -> list[Record]:
    """Every complete record of a run. A segment's torn tail is dropped; any other damage raises."""
    records: list[Record] = []
    for path in segment_paths(run):
        records += _read_segment(path, len(records))
    return records


def _read_segment(path: Path, follows: int) -> list[Record]:
    data = pa.py_buffer(path.read_bytes())
    try:
        schema = pa.ipc.read_schema(data)
        version, expected = (int((schema.metadata or {})[key]) for key in (b"rso_format", b"follows"))
    except (pa.ArrowException, OSError, KeyError, ValueError):
        _check_tail(path, data, 0)
        return []
    if version > FORMAT:
        raise JournalError(f"{path} has journal format {version}, and this rso-ray reads up to {FORMAT}; upgrade it")
    if expected != follows:
        raise _damage(path, f"it follows {expected} records, but the segments before it hold {follows}")
    if schema != _COLUMNS:
        raise _damage(path, "its header is altered")
    end = _message_end(data, 0)
    while after := _record_end(data, end):
        end = after
    _check_tail(path, data, end)
    batches = pa.ipc.open_stream(data[:end], options=pa.ipc.IpcReadOptions(use_threads=False))
    records: list[Record] = []
    while some := list(itertools.islice(batches, _BATCHES_AT_ONCE)):
        records += _decode(pa.Table.from_batches(some))
    return records


def _decode(table: pa.Table) -> Iterator[Record]:
    for row in table.drop_columns("checksum").combine_chunks(pa.system_memory_pool()).to_pylist():
        kind, fields = KINDS[row.pop("kind")], json.loads(row.pop("details"))
        for name, value in row.items():
            if value is not None:
                fields[name] = _DECODERS[name](value) if name in _DECODERS else value
        yield kind(**fields)


def _check_tail(path: Path, data: pa.Buffer, start: int) -> None:
    """Unreadable bytes are a torn write only if no whole record comes after them."""
    tail = data[start:].to_pybytes()
    at = 0
    while (at := tail.find(_MESSAGE_START, at + 1)) > 0:
        if _record_end(data, start + at):
            raise _damage(path, f"bytes {start:,} to {start + at:,} are unreadable, and whole records follow them")


def _message_end(data: pa.Buffer, start: int) -> int:
    reader = pa.BufferReader(data[start:])
    pa.ipc.read_message(reader)
    return start + reader.tell()


def _record_end(data: pa.Buffer, start: int) -> int | None:
    """Where the record at `start` ends; None if no whole record is there."""
    try:
        end = _message_end(data, start)
    except (pa.ArrowException, OSError, EOFError):
        return None
    body_end = end - _CHECKSUM_BYTES
    return end if data[body_end:end].to_pybytes() == _checksum(data[start:body_end]) else None


def _checksum(body: bytes | pa.Buffer) -> bytes:
    return zlib.crc32(body).to_bytes(_CHECKSUM_BYTES, "little")


def _damage(path: Path, cause: str) -> JournalError:
    return JournalError(f"the journal is damaged at {path}: {cause}. Nothing was changed; restore it from a backup")
