"""SHA-256 of files, sections and values, byte for byte as `zen meta dataset` computes them in JavaScript."""

import hashlib
import json
import math
from decimal import Decimal
from typing import Any

from casewright.files.storage.files import unify_newlines

# JavaScript's idea of white space, which is not Python's.
SPACE = "\t\n\v\f\r \xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(map(chr, range(0x2000, 0x200B)))
MAX_EXACT_INTEGER = 2**53

_quote = json.JSONEncoder(ensure_ascii=False).encode


def sha256(text: str) -> str:
    # JavaScript writes half a surrogate pair as an escape, which is what this error handler does.
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()


def file_hash(data: bytes) -> str:
    return sha256(data.decode(errors="replace"))


def is_same_file(data: bytes, stored_hash: str) -> bool:
    """Whether this is the hashed file, allowing for the line ends that a checkout gave it."""
    if file_hash(data) == stored_hash:
        return True
    unix = data.replace(b"\r\n", b"\n")
    return file_hash(unix) == stored_hash or file_hash(unix.replace(b"\n", b"\r\n")) == stored_hash


def normalise(text: str) -> str:
    return "\n".join(line.rstrip(SPACE) for line in unify_newlines(text).split("\n")).rstrip("\n")


def code_units(text: str) -> bytes:
    """A sort key for JavaScript's order of strings."""
    return text.encode("utf-16-be", "surrogatepass")


def canonical_json(value: Any) -> str:
    if isinstance(value, dict):
        pairs = (f"{_quote(key)}:{canonical_json(value[key])}" for key in sorted(value, key=code_units))
        return "{" + ",".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(canonical_json, value)) + "]"
    if isinstance(value, float) or (isinstance(value, int) and abs(value) > MAX_EXACT_INTEGER):
        return _javascript_number(float(Decimal(value)))
    return _quote(value)


def _javascript_number(number: float) -> str:
    if not math.isfinite(number):
        return "null"
    if number == 0:
        return "0"
    shortest = Decimal(repr(number)).normalize()
    return format(shortest, "f" if 1e-6 <= abs(number) < 1e21 else "e")
