"""usage: unshare --net --mount own_names.py COMMAND...

Runs COMMAND where /etc/hosts has `listed`, and a name server on loopback has `orders.pods.test`, both as 127.0.0.1.
"""

import fcntl
import socket
import struct
import subprocess
import sys
import tempfile
import threading

SIOCSIFFLAGS, IFF_UP = 0x8914, 1


def answer(server):
    while True:
        query, client = server.recvfrom(512)
        is_known = query[12:].lower().startswith(b"\x06orders\x04pods\x04test\x00")
        records = is_known and query.endswith(b"\0\1\0\1")
        head = query[:2] + struct.pack("!HHHHH", 0x8180 if is_known else 0x8183, 1, records, 0, 0)
        server.sendto(head + query[12:] + records * b"\xc0\x0c\0\1\0\1\0\0\0\1\0\4\x7f\0\0\1", client)


def replace(path, text):
    with tempfile.NamedTemporaryFile("w") as file:
        print(text, file=file, flush=True)
        subprocess.run(["mount", "--bind", file.name, path], check=True)


if __name__ == "__main__":
    assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))] == []
    with socket.socket(type=socket.SOCK_DGRAM) as dns:
        fcntl.ioctl(dns, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
        dns.bind(("127.0.0.1", 53))
        threading.Thread(target=answer, args=(dns,), daemon=True).start()
        replace("/etc/hosts", "# absent\n127.0.0.1\tother Listed # absent")
        replace("/etc/resolv.conf", "search nodes.test pods.test\nnameserver 127.0.0.1\noptions ndots:5")
        sys.exit(subprocess.run(sys.argv[1:]).returncode)
