"""Writes nettrace 6 from its specification. `CollectLinux` lays a file out as `dotnet-trace collect-linux` does."""

import re
import struct
import uuid

from support.peer import RUNTIME

START = 5_000_000_000_000  # the clock at time 0, in nanoseconds
HEADER, EVENTS, DEFINITIONS, SEQUENCE_POINT, STACKS, THREADS, ENDED_THREADS, LABELS = range(1, 9)
END = bytes(4)
VARUINT, CHAR8 = b"\x15", b"\x17"


def varint(value):
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varint(value >> 7)


def string(text):
    return varint(len(text.encode())) + text.encode()


def sized(data):
    return struct.pack("<H", len(data)) + data


def block(kind, contents):
    return struct.pack("<I", kind << 24 | len(contents)) + contents


def header(minor=0, **settings):
    clock = struct.pack("<8HqqII", 2026, 3, 1, 2, 12, 30, 5, 250, START, 10**9, 8, len(settings))
    pairs = b"".join(string(key) + string(str(value)) for key, value in settings.items())
    return b"Nettrace" + struct.pack("<III", 0, 6, minor) + block(HEADER, clock + pairs)


def fields(**types):
    return struct.pack("<H", len(types)) + b"".join(sized(string(name) + code) for name, code in types.items())


def definition(number, provider, event_id, name, described, properties=b""):
    return sized(varint(number) + string(provider) + varint(event_id) + string(name) + described + sized(properties))


def thread(index, pid, tid, name=None):
    return sized(varint(index) + (b"\1" + string(name) if name else b"") + b"\2" + varint(pid) + b"\3" + varint(tid))


def sequence_point(time_ns, flags=0, progress=()):
    rows = b"".join(varint(index) + varint(sequence) for index, sequence in progress)
    return block(SEQUENCE_POINT, struct.pack("<qII", START + time_ns, flags, len(progress)) + rows)


def event_block(first_ns, last_ns, rows, compressed=True):
    return block(EVENTS, struct.pack("<HHqq", 20, compressed, START + first_ns, START + last_ns) + rows)


def block_ends(data):
    ends, at = [], 20
    while data[at : at + 4] != END:
        at += 4 + (struct.unpack_from("<I", data, at)[0] & 0xFFFFFF)
        ends.append(at)
    return ends


class CollectLinux:
    """Add events in any order, then take `bytes()` of it."""

    def __init__(self, period_ns=1_000_000, block_events=200):
        self.period_ns, self.block_events = period_ns, block_events
        self.definitions, self.events, self.ids = {}, [], 0

    def add(self, time_ns, pid, tid, kind, payload, stack=(), version=None):
        number = self.definitions.setdefault(kind, len(self.definitions) + 1)
        self.events.append((time_ns, pid, tid, number, payload, tuple(stack), version))

    def _system(self, time_ns, pid, event_id, name, **values):
        # That writer describes a counted string as a single character.
        described = fields(**{key: CHAR8 if isinstance(value, str) else VARUINT for key, value in values.items()})
        payload = b"".join(
            sized(value.encode()) if isinstance(value, str) else varint(value) for value in values.values()
        )
        self.add(time_ns, pid, 0, ("Universal.System", event_id, name, described, b""), payload)

    def process(self, pid, name, time_ns=0):
        kind = (1, "ProcessCreate") if time_ns else (0, "ExistingProcess")
        self._system(time_ns, pid, *kind, NamespaceId=pid, Name=name, NamespaceName="Unknown")

    def exit(self, pid, time_ns):
        self._system(time_ns, pid, 2, "ProcessExit")

    def mapping(self, pid, file, start, size, symbols=(), time_ns=0):
        """`symbols` holds (start, size, name)."""
        mapping = self.ids = self.ids + 1
        place = {"StartAddress": start, "EndAddress": start + size - 1, "FileOffset": 0}
        self._system(time_ns, pid, 3, "ProcessMapping", Id=mapping, **place, FileName=file, MetadataId=0)
        for first, length, name in symbols:
            self.ids += 1
            place = {"StartAddress": first, "EndAddress": first + length}
            self._system(time_ns, pid, 4, "ProcessSymbol", Id=self.ids, MappingId=mapping, **place, Name=name)

    def sample(self, time_ns, pid, tid, stack, weight=1):
        self.add(time_ns, pid, tid, ("Universal.Events", 1, "cpu", fields(Value=VARUINT), b""), varint(weight), stack)

    def runtime_events(self, pid, events):
        guid = b"\7" + uuid.UUID("e13c0d23-ccbc-4e12-931b-d9cc2eee27e4").bytes_le
        for time_ns, tid, event_id, version, payload in events:
            self.add(
                time_ns, pid, tid, (RUNTIME, event_id, f"Unknown({event_id})", fields(), guid), payload, (), version
            )

    @staticmethod
    def _blocks(events):
        """Stacks, threads and labels are numbered afresh for each block, and processes share a stack's number."""
        stacks, threads, versions, rows, before = {}, {(0, 0): 0}, {}, b"", -START
        for time_ns, pid, tid, number, payload, stack, version in events:
            stack_id = stacks.setdefault(stack, len(stacks) + 1) if stack else 0
            labels = 0 if version is None else versions.setdefault(version, len(versions) + 1)
            index = threads.setdefault((pid, tid), len(threads))
            numbers = (number, 0, 0, 1, index, stack_id, time_ns - before, labels, len(payload))
            rows += b"\xdf" + b"".join(map(varint, numbers)) + payload
            before = time_ns
        frames = b"".join(struct.pack(f"<I{len(stack)}Q", 8 * len(stack), *stack) for stack in stacks)
        return (
            sequence_point(events[0][0], flags=1)
            + block(STACKS, struct.pack("<II", 1, len(stacks)) + frames)
            + block(THREADS, b"".join(thread(index, *ids) for ids, index in threads.items()))
            + block(LABELS, struct.pack("<II", 1, len(versions)) + b"".join(bytes([0x8A, v]) for v in versions))
            + event_block(events[0][0], before, rows)
        )

    def __bytes__(self):
        events = sorted(self.events, key=lambda event: event[0])
        data = header(HardwareThreadCount=4, ExpectedCPUSamplingRate=self.period_ns)
        data += block(DEFINITIONS, bytes(2) + b"".join(definition(n, *kind) for kind, n in self.definitions.items()))
        for first in range(0, len(events), self.block_events):
            data += self._blocks(events[first : first + self.block_events])
        return data + sequence_point(events[-1][0], flags=1) + END


def _version_4_rows(contents):
    at, number, tid, ticks, size = 20, 0, 0, 0, 0

    def take():
        nonlocal at
        groups = re.match(rb"[\x80-\xff]*[\0-\x7f]", contents[at : at + 10])[0]
        at += len(groups)
        return sum((byte & 0x7F) << 7 * place for place, byte in enumerate(groups))

    while at < len(contents):
        flags, at = contents[at], at + 1
        number = take() if flags & 1 else number
        for _ in range(3 if flags & 2 else 0):
            take()
        tid = take() if flags & 4 else tid
        if flags & 8:
            take()
        ticks = (ticks + take()) % 2**64
        at += 16 * (flags & 48).bit_count()
        size = take() if flags & 128 else size
        yield number, tid, ticks, contents[at : at + size]
        at += size


def runtime_events_of(data):
    """The runtime's events in a file of version 4, as `CollectLinux.runtime_events` takes them."""
    at = re.search(rb"Trace\x06", data).end()
    (start,) = struct.unpack_from("<q", data, at + 16)
    at, kinds, prefix = at + 49, {}, (RUNTIME + "\0").encode("utf-16-le")
    while data[at] == 5:
        name = data[at + 15 : at + 15 + data[at + 11]]
        at += 16 + len(name)
        (size,), at = struct.unpack_from("<I", data, at), at + 7 & ~3
        for number, tid, ticks, payload in _version_4_rows(data[at : at + size] if name[0] in b"ME" else b""):
            if name == b"EventBlock" and number in kinds:
                yield ticks - start, tid, *kinds[number], payload
            elif name == b"MetadataBlock" and payload[4:].startswith(prefix):  # such an event has no name
                kinds[struct.unpack_from("<I", payload)[0]] = struct.unpack_from("<I10xI", payload, 4 + len(prefix))
        at += size + 1
