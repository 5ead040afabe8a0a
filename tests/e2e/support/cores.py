"""Core files: a small made-up one, and changes to real ones. The layout is that of elf(5) and core(5)."""

import struct

PT_LOAD, PT_NOTE = 1, 4
NT_PRSTATUS, NT_PRPSINFO, NT_FILE = 1, 3, 0x46494C45
X86_64, ARM64 = 62, 183
BASE = 0x7F0000000000
BUILD_ID = bytes(range(20))


def _note(kind, body, owner=b"CORE\0\0\0\0", owner_size=5):
    return struct.pack("III", owner_size, len(body), kind) + owner + body + bytes(-len(body) % 4)


def _elf(kind, machine, parts):
    """`parts` are (type, address, bytes)."""
    header = (
        b"\x7fELF\2\1\1"
        + bytes(9)
        + struct.pack("HHIQQQIHHHHHH", kind, machine, 1, 0, 64, 0, 0, 64, 56, len(parts), 0, 0, 0)
    )
    offset, table = 64 + 56 * len(parts), b""
    for part, address, data in parts:
        table += struct.pack(
            "IIQQQQQQ", part, 4, offset, offset if address is None else address, 0, len(data), len(data), 4
        )
        offset += len(data)
    return header + table + b"".join(data for _, _, data in parts)


def made_up(*paths, machine=X86_64, offsets=None, data=b""):
    """A core of one thread, which has a page of each of `paths` mapped: a library with BUILD_ID, and then `data`."""
    library = _elf(3, machine, [(PT_NOTE, None, _note(3, BUILD_ID, b"GNU\0", 4))]) + data
    starts = [BASE + 0x10000 * i for i in range(len(paths))]
    files = struct.pack("QQ", len(paths), 4096)
    for at, offset in zip(starts, offsets or [0] * len(paths), strict=True):
        files += struct.pack("QQQ", at, at + 4096, offset)
    files += b"".join(str(path).encode() + b"\0" for path in paths)
    process = struct.pack("24xI12x16s80s", 42, b"made-up", b"made-up --flag")
    notes = _note(NT_PRPSINFO, process) + _note(NT_PRSTATUS, struct.pack("32xI300x", 42)) + _note(NT_FILE, files)
    return _elf(4, machine, [(PT_NOTE, 0, notes), *((PT_LOAD, at, library) for at in starts)])


def overwrite(file, address, data):
    """Changes the memory in a core."""
    with file.open("r+b") as core:
        table, count = struct.unpack("32xQ16xH6x", core.read(64))
        core.seek(table)
        for kind, _, offset, start, _, size, _, _ in struct.iter_unpack("IIQQQQQQ", core.read(56 * count)):
            if kind == PT_LOAD and start <= address < start + size:
                core.seek(offset + address - start)
                core.write(data)
                return
    raise AssertionError(f"{file} does not hold {address:x}")
