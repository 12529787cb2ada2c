"""One run of the command. Nothing that it starts outlives it, or the runner."""

import contextlib
import os
import selectors
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from rota.runner.output import Output

POLL_SECONDS = 0.05
GRACE_SECONDS = 5.0
ERROR_CHARACTERS = 2_000
_CHUNK_BYTES = 64 * 1024
# More than a pipe holds, and an end to reading from a daemon that kept it open.
_LAST_CHUNKS = 32


@dataclass(frozen=True)
class Exit:
    # As `subprocess` gives it: negative for a signal.
    code: int
    stopped: bool
    output: str
    errors: str


def run_command(
    command: Sequence[str],
    environment: Mapping[str, str],
    prompt: Path,
    group: int,
    must_stop: Callable[[], bool],
) -> Exit:
    """Once `must_stop`, the group gets SIGTERM, and the command a little time to end."""
    output, errors = Output(), Output(ERROR_CHARACTERS)

    def pass_on(chunk: bytes) -> None:
        errors.add(chunk)
        with contextlib.suppress(OSError):
            os.write(sys.stderr.fileno(), chunk)

    with prompt.open("rb") as stdin:
        process = subprocess.Popen(
            command,
            env=environment,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            process_group=group,
        )
    assert process.stdout
    assert process.stderr
    with process, selectors.DefaultSelector() as pipes:
        pipes.register(process.stdout, selectors.EVENT_READ, output.add)
        pipes.register(process.stderr, selectors.EVENT_READ, pass_on)
        kill_at = None
        while process.poll() is None:
            if kill_at is None and must_stop():
                _signal(process, group, signal.SIGTERM)
                kill_at = time.monotonic() + GRACE_SECONDS
            elif kill_at is not None and time.monotonic() > kill_at:
                process.kill()
            _read_ready(pipes, POLL_SECONDS)
        for _ in range(_LAST_CHUNKS):
            _read_ready(pipes, 0)
    return Exit(process.returncode, kill_at is not None, output.text(), errors.text())


def _signal(process: subprocess.Popen[bytes], group: int, number: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        # A command such as `timeout` moves to a group of its own.
        for one in {group, os.getpgid(process.pid)}:
            os.killpg(one, number)


def _read_ready(pipes: selectors.BaseSelector, seconds: float) -> None:
    for pipe, _ in pipes.select(seconds):
        if chunk := os.read(pipe.fd, _CHUNK_BYTES):
            pipe.data(chunk)
        else:
            pipes.unregister(pipe.fileobj)
