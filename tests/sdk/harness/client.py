"""Drives a program of clients/: a JSON order per line on its stdin, a JSON reply per line on its stdout."""

import json
import subprocess
import sys
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any

from psutil import NoSuchProcess, Process

from harness import PATIENCE_SECONDS, SUITE
from harness.processes import await_death
from harness.servers import Server

SDKS = {
    "python": [sys.executable, str(SUITE / "clients/python_client.py")],
    "typescript": ["node", str(SUITE / "clients/typescript_client.cjs")],
}


class Client:
    process: Process
    tools: list[str]

    def __init__(self, job: "subprocess.Popen[bytes]", server: Server) -> None:
        assert job.stdin
        assert job.stdout
        self.job, self.orders, self.replies = job, job.stdin, job.stdout
        self.server = server
        self.tree: list[Process] = []
        """The server's processes, parents first."""
        # Windows cannot wait for a pipe with a timeout.
        self.lines: SimpleQueue[bytes] = SimpleQueue()
        Thread(target=self.read_replies, daemon=True).start()

    def read_replies(self) -> None:
        with self.replies:
            for line in self.replies:
                self.lines.put(line)
        self.lines.put(b"")

    def await_connection(self) -> None:
        hello = self.receive()
        self.process, self.tools = Process(hello["pid"]), hello["tools"]
        self.tree = self.process.children(recursive=True)

    def send(self, do: str, **fields: object) -> None:
        self.orders.write(json.dumps({"do": do, **fields}).encode() + b"\n")

    def receive(self) -> Any:
        try:
            line = self.lines.get(timeout=PATIENCE_SECONDS)
        except Empty:
            raise AssertionError("the client does not reply") from None
        assert line, "the client has exited"
        return json.loads(line)

    def call(self, tool: str, **arguments: object) -> str:
        self.send("call", tool=tool, arguments=arguments)
        reply = self.receive()
        assert not reply["failed"], reply["text"]
        return str(reply["text"])

    def gets_answers(self) -> bool:
        return self.server.answer in self.call(self.server.tool, **self.server.arguments)

    def start_child(self, *, stubborn: bool) -> Process:
        child = Process(int(self.call("start_child", stubborn=stubborn)))
        self.tree.append(child)
        return child

    def close(self) -> None:
        """The SDK's own clean close. The client keeps running, as a host would."""
        self.send("close")
        assert self.receive() == {"closed": True}

    def exit(self) -> int:
        """Closes cleanly if it has not yet, and exits. Returns the job's status."""
        self.orders.close()
        return self.job.wait(PATIENCE_SECONDS)

    def abandon(self) -> int:
        """Exits 0 without closing. Returns the job's status."""
        self.send("abandon")
        return self.job.wait(PATIENCE_SECONDS)

    def kill(self) -> None:
        self.process.kill()
        await_death([self.process])

    def clean_up(self) -> None:
        started = list(self.tree)
        if self.job.poll() is None:
            started += Process(self.job.pid).children(recursive=True)
            self.job.kill()
        for process in started:
            with suppress(NoSuchProcess):
                process.kill()
        self.job.wait()
        self.orders.close()
        await_death(started)
