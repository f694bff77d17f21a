#!/usr/bin/env python3
"""Prints host/hot-functions.txt: the functions that `stdio` runs, and then those of a host.

Give it a release executable. It needs Linux on x86-64, and binutils.
"""

import ctypes
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

TRACE_ME, CONTINUE, PEEK_REGISTER, POKE_REGISTER, SET_OPTIONS = 0, 7, 3, 6, 0x4200
FOLLOW_FORKS_THREADS_AND_EXECS = 0b11110
INSTRUCTION_POINTER = 128
WAIT_FOR_THREADS = 0x40000000
BREAKPOINT = 0xCC
CONFIG = 'listen = "127.0.0.1:0"\nidle_exit = "1s"\n'
CALLS = [
    ("text__encode", {"text": "fern"}),
    ("tasks__add_task", {"title": "Water the ferns"}),
    ("tasks__get_task", {"taskId": 1}),
    ("tasks__list_tasks", {}),
]

ptrace = ctypes.CDLL(None).ptrace
ptrace.argtypes, ptrace.restype = [ctypes.c_long] * 4, ctypes.c_long


def session() -> bytes:
    client = {"name": "order", "version": "1"}
    opening = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}
    requests: list[tuple[str, object]] = [("initialize", opening), ("tools/list", {})]
    requests += [("tools/call", {"name": name, "arguments": it}) for name, it in CALLS]
    return "".join(
        json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params}) + "\n"
        for number, (method, params) in enumerate(requests)
    ).encode()


def functions(executable: Path) -> dict[int, list[str]]:
    """By address. Functions with equal code share one."""
    names = defaultdict(list)
    for line in subprocess.check_output(["nm", "--defined-only", executable]).splitlines():
        address, kind, name = line.decode().split()
        if kind in "tT":
            names[int(address, 16)].append(pattern(name))
    return dict(names)


def file_offset_of_code(executable: Path) -> int:
    """What to add to a function's address."""
    segments = subprocess.check_output(["readelf", "-lW", executable], text=True)
    [(offset, address)] = re.findall(r"LOAD +(\w+) (\w+) .* R E ", segments)
    return int(offset, 16) - int(address, 16)


def first_calls(
    executable: Path, names: dict[int, list[str]], folder: Path
) -> Iterator[tuple[bool, str]]:
    """Runs a copy with a breakpoint on every function. True marks the first process."""
    shift = file_offset_of_code(executable)
    original, copy = executable.read_bytes(), folder / "pegboard"
    marked = bytearray(original)
    for address in names:
        marked[address + shift] = BREAKPOINT
    copy.write_bytes(marked)
    shutil.copymode(executable, copy)
    client = subprocess.Popen(
        [copy, "--home", folder / "home", "stdio"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: ptrace(TRACE_ME, 0, 0, 0),  # noqa: PLW1509 (there is one thread)
    )
    assert client.stdin
    client.stdin.write(session())
    client.stdin.close()
    while True:
        try:
            thread, status = os.waitpid(-1, WAIT_FOR_THREADS)
        except ChildProcessError:
            return
        if not os.WIFSTOPPED(status):
            continue
        ptrace(SET_OPTIONS, thread, 0, FOLLOW_FORKS_THREADS_AND_EXECS)
        cause = os.WSTOPSIG(status)
        place = ptrace(PEEK_REGISTER, thread, INSTRUCTION_POINTER, 0) - 1
        address = place - load_address(thread, copy)
        if cause == signal.SIGTRAP and address in names:
            with open(f"/proc/{thread}/mem", "wb", buffering=0) as memory:
                os.pwrite(memory.fileno(), bytes([original[address + shift]]), place)
            ptrace(POKE_REGISTER, thread, INSTRUCTION_POINTER, place)
            yield from ((thread == client.pid, name) for name in names[address])
        ptrace(CONTINUE, thread, 0, 0 if cause in (signal.SIGTRAP, signal.SIGSTOP) else cause)


def load_address(thread: int, executable: Path) -> int:
    with open(f"/proc/{thread}/maps") as maps:
        return next((int(it.split("-")[0], 16) for it in maps if str(executable) in it), 0)


def pattern(name: str) -> str:
    """Without the hashes, which change with each build."""
    name = re.sub(r"17h[0-9a-f]{16}E.*", "17h*", name)
    return re.sub(r"Cs[0-9A-Za-z]{9,11}_", "Cs*_", name) if name.startswith("_R") else name


def main() -> None:
    executable = Path(sys.argv[1]).resolve()
    names = functions(executable)
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder) / "home"
        home.mkdir()
        (home / "pegboard.toml").write_text(CONFIG)
        # Fills the cache of compiled code.
        for args in (["call", "text__encode", '{"text": ""}'], ["stop"]):
            subprocess.run([executable, "--home", home, *args], check=True, capture_output=True)
        calls = set(first_calls(executable, names, Path(folder)))
    of_stdio = {name for is_first, name in calls if is_first}
    of_host = {name for _, name in calls} - of_stdio
    # A generic function's pattern also matches copies that never run.
    matches = Counter(name for aliases in names.values() for name in aliases)
    generic = {name for name, count in matches.items() if count > 1}
    groups = [of_stdio - generic, of_stdio & generic, of_host - generic, of_host & generic]
    print(*("\n".join(sorted(group)) for group in groups), sep="\n\n")


main()
