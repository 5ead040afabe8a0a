"""Writes nettrace 4 from its specification."""

import functools
import struct

from support.nettrace6 import varint

THREAD, TICKS_PER_MS = 77, 10_000
BLOCK_HEADER = struct.pack("<HHQQ", 20, 1, 0, 0)


def text(*strings):
    return "".join(string + "\0" for string in strings).encode("utf-16-le")


@functools.lru_cache(maxsize=1000)
def _head(type_id, thread, elapsed_ms, size, has_activity):
    ticks = round(elapsed_ms * TICKS_PER_MS) % 2**64
    return b"".join([b"\x9d" if has_activity else b"\x8d", *map(varint, (type_id, thread, 1, ticks))]), varint(size)


def row(type_id, elapsed_ms, payload, thread=THREAD, activity=b""):
    """With a compressed header that gives the type, the thread, stack 1 and the size."""
    head, size = _head(type_id, thread, elapsed_ms, len(payload), bool(activity))
    return head + activity + size + payload


def definition(number, provider, event_id, version, name="", fields=bytes(4)):
    naming = struct.pack("<I", number) + text(provider) + struct.pack("<I", event_id) + text(name)
    return row(0, 0, naming + struct.pack("<QII", 0, version, 4) + fields)


def begin(name, version):
    return b"\5\5\1" + struct.pack("<III", version, version, len(name)) + name + b"\6"


def pieces_of(blocks):
    """The file, a piece at a time, so that it need not fit into memory. A block is its name and its contents."""
    piece = b"Nettrace" + struct.pack("<I", 20) + b"!FastSerialization.1" + begin(b"Trace", 4)
    piece += struct.pack("<8HQQIIII", 2026, 3, 1, 2, 12, 30, 5, 0, 0, 1000 * TICKS_PER_MS, 4, 1234, 2, 10**6) + b"\6"
    size = len(piece)
    yield piece
    for name, contents in blocks:
        piece = begin(name, 2) + struct.pack("<I", len(contents))
        piece += bytes(-(size + len(piece)) % 4)
        size += len(piece) + len(contents) + 1
        yield from (piece, contents, b"\6")
    yield b"\1"


def file_of(*blocks):
    return b"".join(pieces_of(blocks))


def preamble(types, stack=(0x1000,)):
    """The blocks that give stack 1, and number the types from 1. A type is the arguments of `definition`."""
    definitions = b"".join(definition(number, *kind) for number, kind in enumerate(types, 1))
    stacks = struct.pack(f"<III{len(stack)}I", 1, 1, 4 * len(stack), *stack)
    return [(b"MetadataBlock", BLOCK_HEADER + definitions), (b"StackBlock", stacks)]


def nettrace(events, stack=(0x1000,), step_ms=1, block_events=1000):
    """An event is its type and its payload, and may add a thread and an activity id. Each has `stack`."""
    numbers, blocks, rows = {}, [], []
    for count, (kind, *rest) in enumerate(events):
        if count % block_events == 0:
            blocks.append(rows := [BLOCK_HEADER])
        elapsed_ms = step_ms * (count + 1 if len(rows) == 1 else 1)  # a block's times count from 0
        rows.append(row(numbers.setdefault(kind, len(numbers) + 1), elapsed_ms, *rest))
    return file_of(*preamble(numbers, stack), *((b"EventBlock", b"".join(rows)) for rows in blocks))
