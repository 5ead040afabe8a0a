"""Heap snapshots: taking them, reading reports on them, and writing small ones by hand."""

import re
import struct


def snapshot(clrlens, app, name="heap.gcdump", *options, **settings):
    clrlens.run("gcdump", "collect", "-p", app.pid, "-o", name, *options, **settings)
    return name


def types(report):
    return {row["name"]: row for row in report["tables"]["types"]}


def codes(report):
    return [warning["code"] for warning in report["warnings"]]


def totals(text):
    """The bytes and the objects in the first lines of `dotnet-gcdump report`."""
    return [int(number.replace(",", "")) for number in re.findall(r"([\d,]+)  GC Heap (?:bytes|objects)", text)]


def _string(text):
    return struct.pack("<i", -1) if text is None else struct.pack("<i", len(text)) + text.encode("ascii")


def _number(value):
    """Always five bytes, which a reader must take as well as the shortest form."""
    return bytes((value >> shift) & 0x7F | (0x80 if shift else 0) for shift in (28, 21, 14, 7, 0))


def _begin(name, version, oldest_reader):
    return b"\4\4\1" + struct.pack("<ii", version, oldest_reader) + _string(name) + b"\6"


def perfview_file(nodes, multipliers=None, version=10):
    """A .gcdump of `nodes`, each (type, size, children), with the first as the root. `multipliers` is by type."""
    names = list(dict.fromkeys(name for name, _, _ in nodes))
    offsets, blob = [], bytearray()
    for index, (name, size, children) in enumerate(nodes):
        offsets.append(len(blob))
        numbers = [names.index(name) << 1 | 1, size, len(children), *(child - index for child in children)]
        blob += b"".join(map(_number, numbers))
    count = len(nodes)
    scales = [multipliers.get(name, 1) for name in names] if multipliers else []
    body = b"".join(
        [
            _string("!FastSerialization.1") + _begin("GCHeapDump", version, 8) + _begin("Graphs.MemoryGraph", 1, 0),
            struct.pack("<qii", sum(size for _, size, _ in nodes), 0, len(names)),
            *(_string(name) + struct.pack("<i", 0) + _string(None) for name in names),
            struct.pack(f"<i{count}ii", count, *offsets, len(blob)) + blob,
            struct.pack(f"<i{count}q", count, *range(0, count << 12, 1 << 12)) + b"\10\1\6",
            struct.pack("<?ff", True, 1, 1) + b"\1\1" + _string(None) + struct.pack("<q", 0) + _string(None) * 2,
            struct.pack(f"<iqqi{len(scales)}f", 0, 0, 0, len(scales), *scales) + b"\6\6",
        ]
    )
    return body + struct.pack("<iii", 0, len(body), len(body) + 4)
