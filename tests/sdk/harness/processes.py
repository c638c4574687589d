"""Watching processes without mcpreap's help."""

import time
from collections.abc import Callable, Iterable
from pathlib import Path

import psutil
from psutil import Process

from harness import PATIENCE_SECONDS


def is_alive(process: Process) -> bool:
    try:
        # A zombie's other threads hold its descriptors until the last one exits.
        return process.is_running() and (
            process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
        )
    except psutil.NoSuchProcess:
        return False


def is_stopped(process: Process) -> bool:
    return all(Process(thread.id).status() == psutil.STATUS_STOPPED for thread in process.threads())


def living(processes: Iterable[Process]) -> list[Process]:
    return [process for process in processes if is_alive(process)]


def pids(processes: Iterable[Process]) -> set[int]:
    return {process.pid for process in processes}


def ignores(process: Process, signal: int) -> bool:
    status = Path(f"/proc/{process.pid}/status").read_text()
    mask = int(status.partition("SigIgn:")[2].split()[0], 16)
    return bool(mask & 1 << (signal - 1))


def holds_soon(condition: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True


def await_death(processes: list[Process]) -> None:
    assert holds_soon(lambda: not living(processes)), f"still alive: {living(processes)}"
