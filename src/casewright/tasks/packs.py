"""Writing chosen objects as one pack, in git's format (gitformat-pack).

pygit2's own builder searches for every delta afresh, which takes six times as long as `git fetch`. Like git, this
copies each object as the source has already compressed it.
"""

import hashlib
import mmap
import struct
import zlib
from collections.abc import Iterator
from itertools import accumulate, chain, pairwise
from pathlib import Path

import pygit2

from casewright.tasks.ancestry import ID_SIZE, Ids, MissingObjectError, common_folder

INDEX_HEADER = b"\xfftOc" + struct.pack(">I", 2)
FAN_OUT_END, PACK_HEADER_SIZE = 8 + 256 * 4, 12
OFFSET_DELTA, NAMED_DELTA = 6, 7
LARGE = 2**31
"""An offset with this bit is a position in the index's table of large offsets."""


def write_pack(source: pygit2.Repository, wanted: Ids, folder: Path) -> None:
    """`folder` is a repository's `objects/pack`."""
    if not wanted:
        return
    remaining, places, scratch = set(wanted), list[tuple[bytes, int, int]](), folder / "incoming"
    indexes = sorted(common_folder(source).glob("objects/pack/*.idx"))
    entries = chain(*(_reusable(index, remaining) for index in indexes), _whole(source, remaining))
    with scratch.open("w+b") as pack:
        offset = pack.write(b"PACK" + struct.pack(">II", 2, len(wanted)))
        for object_id, entry in entries:
            places.append((object_id, zlib.crc32(entry), offset))
            offset += pack.write(entry)
        pack.seek(0)
        pack.write(checksum := hashlib.file_digest(pack, "sha1").digest())
    scratch.rename(folder / f"pack-{checksum.hex()}.pack")
    (folder / f"pack-{checksum.hex()}.idx").write_bytes(_index(sorted(places), checksum))


def _offsets(index: bytes) -> dict[int, bytes]:
    """The id of the object at each offset."""
    [count] = struct.unpack_from(">I", index, FAN_OUT_END - 4)
    start = FAN_OUT_END + count * (ID_SIZE + 4)
    offsets = (
        one if one < LARGE else struct.unpack_from(">Q", index, start + 4 * count + 8 * (one - LARGE))[0]
        for one in struct.unpack_from(f">{count}I", index, start)
    )
    ids = struct.iter_unpack(f"{ID_SIZE}s", index[FAN_OUT_END : FAN_OUT_END + count * ID_SIZE])
    return {offset: object_id for offset, (object_id,) in zip(offsets, ids, strict=True)}


def _reusable(index_file: Path, remaining: Ids) -> Iterator[tuple[bytes, bytes]]:
    """Takes from `remaining` what it yields. A delta is reused only on a base that this same pack gives."""
    index, pack_file = index_file.read_bytes(), index_file.with_suffix(".pack")
    if not (index.startswith(INDEX_HEADER) and pack_file.is_file()):
        return
    ids = _offsets(index)
    taken = remaining.intersection(ids.values())
    with pack_file.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as pack:
        for start, end in pairwise([*sorted(ids), len(pack) - ID_SIZE]):
            if ids[start] in taken and (entry := _portable(pack[start:end], start, ids, taken)):
                remaining.discard(ids[start])
                yield ids[start], entry


def _portable(entry: bytes, start: int, ids: dict[int, bytes], taken: Ids) -> bytes | None:
    """The entry with its base named by id, since offsets change. None if that base must stay behind."""
    kind, size_end = entry[0] >> 4 & 7, 1
    if kind < OFFSET_DELTA:
        return entry
    while entry[size_end - 1] & 0x80:
        size_end += 1
    if kind == NAMED_DELTA:
        return entry if entry[size_end : size_end + ID_SIZE] in taken else None
    distance, end = entry[size_end] & 0x7F, size_end + 1
    while entry[end - 1] & 0x80:
        distance, end = (distance + 1) << 7 | entry[end] & 0x7F, end + 1
    base = ids[start - distance]
    return bytes([entry[0] | NAMED_DELTA << 4]) + entry[1:size_end] + base + entry[end:] if base in taken else None


def _whole(source: pygit2.Repository, remaining: Ids) -> Iterator[tuple[bytes, bytes]]:
    for object_id in sorted(remaining):
        try:
            kind, content = source.odb.read(pygit2.Oid(raw=object_id))
        except KeyError:
            raise MissingObjectError(object_id.hex()) from None
        header, size = bytearray([kind << 4 | len(content) & 15]), len(content) >> 4
        while size:
            header[-1] |= 0x80
            header.append(size & 0x7F)
            size >>= 7
        yield object_id, bytes(header) + zlib.compress(content, 1)


def _index(places: list[tuple[bytes, int, int]], pack_checksum: bytes) -> bytes:
    ids, sums, offsets = zip(*places, strict=True)
    starting_with = [0] * 256
    for object_id in ids:
        starting_with[object_id[0]] += 1
    large = {offset: LARGE + number for number, offset in enumerate(one for one in offsets if one >= LARGE)}
    parts = (
        INDEX_HEADER,
        struct.pack(">256I", *accumulate(starting_with)),
        *ids,
        struct.pack(f">{2 * len(ids)}I", *sums, *(large.get(offset, offset) for offset in offsets)),
        struct.pack(f">{len(large)}Q", *large),
        pack_checksum,
    )
    return (index := b"".join(parts)) + hashlib.sha1(index).digest()


def is_fully_indexed(pack: Path) -> bool:
    """Git lists only the objects that an index names, and a pack could hold more."""
    if not (index := pack.with_suffix(".idx")).is_file():
        return False
    with pack.open("rb") as objects, index.open("rb") as names:
        return objects.read(PACK_HEADER_SIZE)[-4:] == names.read(FAN_OUT_END)[-4:]
