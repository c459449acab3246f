"""The rows of a Parquet file of any size, as the values that JSON has."""

import math
from base64 import b64encode
from collections.abc import Iterator
from datetime import date, time
from decimal import Decimal
from io import BytesIO
from pathlib import Path
from typing import Any

from casewright.base.errors import DataError, UsageError
from casewright.files.storage.files import MAX_FILE_BYTES

_ROWS_AT_ONCE = 64


def parquet_rows(path: Path | bytes, name: str) -> Iterator[dict[str, Any]]:
    """Every row has every column. Times are in ISO 8601, and bytes that are not text in base64.

    A file that is given as its bytes is to be held whole, so it has the limit of any such file.
    """
    try:
        import pyarrow as pa
        from pyarrow.parquet import ParquetFile
    except ImportError:
        remedy = 'Install Casewright with its extra: in its checkout, pip install ".[parquet]".'
        raise UsageError(f"reading {name} needs pyarrow", remedy=remedy) from None
    try:
        with BytesIO(path) if isinstance(path, bytes) else path.open("rb") as file:
            table = ParquetFile(file)
            groups = map(table.metadata.row_group, range(table.num_row_groups))
            if isinstance(path, bytes) and sum(one.total_byte_size for one in groups) > MAX_FILE_BYTES:
                cause = f"unpacks to more than the limit of {MAX_FILE_BYTES // 2**20} MB"
                raise DataError(cause, place=name, remedy="Keep only the rows and columns that you need.")
            for batch in table.iter_batches(_ROWS_AT_ONCE):
                # Python's times have no nanoseconds.
                fields = [
                    one.with_type(pa.timestamp("us", one.type.tz)) if pa.types.is_timestamp(one.type) else one
                    for one in batch.schema
                ]
                for row in batch.cast(pa.schema(fields), safe=False).to_pylist(maps_as_pydicts="strict"):
                    yield {column: _plain(value) for column, value in row.items()}
    except (OSError, ValueError, KeyError, OverflowError, pa.ArrowException) as error:
        remedy = "Check that it is whole, or export it again."
        raise DataError(f"cannot be read as Parquet ({error})", place=name, remedy=remedy) from None


def _plain(value: Any) -> Any:
    match value:
        case None | str() | int():
            return value
        case dict():  # A struct has a null for each field that only other rows have.
            return {str(key): _plain(one) for key, one in value.items() if one is not None}
        case list():
            return list(map(_plain, value))
        case float() | Decimal():
            return float(value) if math.isfinite(value) else None
        case date() | time():
            return value.isoformat()
        case bytes():
            try:
                return value.decode()
            except UnicodeDecodeError:
                return b64encode(value).decode()
    return str(value)
