"""A Linux program that reports what it can see and do.

It is assembled here because that needs no registry, compiler or Linux program on the host, which may be a Mac.
"""

import os
import struct
from collections.abc import Iterator, Sequence

READ, WRITE, OPEN, CLOSE, EXIT, MKDIR, PRCTL, GETDENTS = 0, 1, 2, 3, 60, 83, 157, 217  # on x86-64
GET_NO_NEW_PRIVS = 39
PAGE = 4096
BASE = 0x400000
CALLS, TEXTS, BUFFERS, END = (BASE + pages * PAGE for pages in (1, 4, 5, 64))
CALL = struct.Struct("<4Q")  # a system call's number and three arguments
BIAS = 64  # makes a small result, or the negative of an errno, an ASCII character
HEADING = "\n== "

LOOP = b"".join(
    [
        b"\xbb" + CALLS.to_bytes(4, "little"),  # mov ebx, CALLS
        b"\x48\x8b\x03",  # next: mov rax, [rbx]
        b"\x48\x8b\x7b\x08",  # mov rdi, [rbx + 8]
        b"\x48\x8b\x73\x10",  # mov rsi, [rbx + 16]
        b"\x48\x8b\x53\x18",  # mov rdx, [rbx + 24]
        b"\x0f\x05",  # syscall
        b"\x04" + bytes([BIAS]),  # add al, BIAS
        b"\x88\x03",  # mov [rbx], al
        b"\x48\x83\xc3\x20",  # add rbx, 32
        b"\xeb\xe5",  # jmp next
    ]
)


def program(*, read: Sequence[str], create: Sequence[str]) -> bytes:
    """Return a program that prints each path of `read`, and the results of prctl and of making each of `create`."""
    calls, texts = bytearray(), bytearray()
    buffers: Iterator[int] = iter(range(BUFFERS, END, PAGE))

    def call(number: int, first: int = 0, second: int = 0, third: int = 0) -> int:
        """Add a system call, and return the address at which its result will be."""
        calls.extend(CALL.pack(number, first, second, third))
        return CALLS + len(calls) - CALL.size

    def text(value: str) -> int:
        texts.extend(value.encode() + b"\0")
        return TEXTS + len(texts) - len(value) - 1

    def report(name: str, address: int, size: int) -> None:
        heading = f"{HEADING}{name}\n"
        call(WRITE, 1, text(heading), len(heading))
        call(WRITE, 1, address, size)

    for path in read:
        call(CLOSE, 0)  # so that the next file gets this descriptor
        call(OPEN, text(path), os.O_RDONLY)
        call(GETDENTS if path.endswith("/") else READ, 0, buffer := next(buffers), PAGE)
        report(path, buffer, PAGE)
    for path in create:
        report(path, call(MKDIR, text(path), 0o700), 1)
    report("no_new_privs", call(PRCTL, GET_NO_NEW_PRIVS), 1)
    call(EXIT)
    return (_elf_headers() + LOOP).ljust(CALLS - BASE, b"\0") + calls.ljust(TEXTS - CALLS, b"\0") + texts.ljust(PAGE)


def sections(log: str) -> dict[str, str]:
    """Return what the program printed, by name. A file that it could not read is empty."""
    return {name: body for name, _, body in (part.partition("\n") for part in log.split(HEADING)[1:])}


def result(section: str) -> int | None:
    return ord(section) - BIAS if len(section) == 1 else None


def _elf_headers() -> bytes:
    """Return the headers of an x86-64 executable. Its one segment is readable, writable and executable.

    The code comes right after the headers.
    """
    header, segment = struct.Struct("<16sHHIQQQIHHH6x"), struct.Struct("<IIQQQQQQ")
    entry = BASE + header.size + segment.size
    return header.pack(b"\x7fELF\2\1\1", 2, 62, 1, entry, header.size, 0, 0, header.size, segment.size, 1) + (
        segment.pack(1, 7, 0, BASE, BASE, BUFFERS - BASE, END - BASE, PAGE)
    )
