"""One test's folder, clients and view of mcpreap."""

import json
import os
import subprocess
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from harness import MCPREAP, PATIENCE_SECONDS, home
from harness.client import SDKS, Client
from harness.servers import Server

HAS_PRIVATE_PIDS = bool(os.environ.get("SDK_PRIVATE_PIDS")) and os.getppid() == 1


class Stage:
    def __init__(self, folder: Path, cleanups: ExitStack) -> None:
        self.folder, self.cleanups = folder, cleanups
        self.environment = home.furnish(folder / "home")
        self.confinement = [] if HAS_PRIVATE_PIDS else ["--under", str(folder)]

    def connect(self, sdk: str, server: Server, *, below: Sequence[str] = ()) -> Client:
        """Starts a client, as an argument of the command `below` if there is one."""
        job = subprocess.Popen(
            [*below, *SDKS[sdk], *server.argv],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=self.folder,
            env=self.environment,
        )
        client = Client(job, server)
        self.cleanups.callback(client.clean_up)
        client.await_connection()
        return client

    def mcpreap(self, *args: str) -> Any:
        done = subprocess.run(
            [MCPREAP, "--json", *args],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            cwd=self.folder,
            env=self.environment,
            timeout=PATIENCE_SECONDS,
            text=True,
        )
        # pytest shows this when the test fails.
        print("$ mcpreap", *args, "\n", done.stdout)
        done.check_returncode()
        return json.loads(done.stdout)

    def text(self, *args: str) -> str:
        """What mcpreap prints for a person, on stdout and stderr."""
        done = subprocess.run(
            [MCPREAP, *args],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd=self.folder,
            env=self.environment,
            timeout=PATIENCE_SECONDS,
            text=True,
        )
        print("$ mcpreap", *args, "\n", done.stdout)
        return done.stdout

    def servers(self) -> dict[int, Any]:
        """What `list` shows, by the PID of each tree's top."""
        return {server["pid"]: server for server in self.mcpreap("list", *self.confinement)["servers"]}

    def states(self) -> dict[int, str]:
        return {pid: server["state"] for pid, server in self.servers().items()}

    def sweep(self, *options: str) -> set[int]:
        """Returns the PIDs of the targets."""
        report = self.mcpreap("sweep", *options, *self.confinement)
        targets = [target for server in report["servers"] for target in server["targets"]]
        return {target["pid"] for target in targets + report["other_targets"]}
