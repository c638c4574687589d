"""One test's clients and containers. Every sweep is confined to the images, whose names are this run's alone."""

import contextlib
import io
import json
import os
import re
import secrets
import shutil
import subprocess
import tarfile
import tempfile
import time
import unittest
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

MCPREAP = os.environ["MCPREAP"]
# Only to turn a hang into a failure, also under emulation.
PATIENCE_SECONDS = 180
# As PID 1, sleep ignores TERM. It never reads its input.
IMAGE_COMMAND = 'CMD ["/bin/sleep", "3600"]'

Json = dict[str, Any]
Client = subprocess.Popen[bytes]


def answers(engine: str) -> bool:
    return shutil.which(engine) is not None and subprocess.run([engine, "ps"], capture_output=True).returncode == 0


def until(what: str, condition: Callable[[], object]) -> None:
    limit = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < limit, f"gave up waiting until {what}"
        time.sleep(0.5)


def image_archive() -> bytes:
    busybox = os.environ.get("BUSYBOX") or shutil.which("busybox")
    assert busybox, "set BUSYBOX to the path of a static busybox"
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w", dereference=True) as tar:
        tar.add(busybox, "bin/busybox")
        for name in ["sh", "sleep"]:
            link = tarfile.TarInfo(f"bin/{name}")
            link.type, link.linkname = tarfile.SYMTYPE, "busybox"
            tar.addfile(link)
    return archive.getvalue()


def hang_up(client: Client) -> None:
    """All that a server sees of its host's death."""
    for stream in [client.stdin, client.stdout]:
        assert stream
        stream.close()


class Stage(unittest.TestCase):
    engine = ""
    tag: str
    images: set[str]

    @classmethod
    def setUpClass(cls) -> None:
        if not answers(cls.engine):
            assert cls.engine not in os.environ.get("ENGINES", "").split(), f"{cls.engine} does not answer"
            raise unittest.SkipTest(f"{cls.engine} is not there")
        cls.tag, cls.images = f"t{secrets.token_hex(4)}", set()
        cls.addClassCleanup(lambda: cls.cli("rmi", "--force", *cls.images, check=False))

    def setUp(self) -> None:
        self.name = f"c{secrets.token_hex(4)}"
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.home.chmod(0o755)
        self.clients: list[Client] = []
        self.addCleanup(self.clear_away)

    def clear_away(self) -> None:
        for client in self.clients:
            client.kill()
            client.wait()
            hang_up(client)
        if ids := set().union(*map(self.running, self.images)):
            self.cli("rm", "--force", *(["--time=0"] if self.engine == "podman" else []), *ids, check=False)

    @classmethod
    def cli(cls, *args: str, given: bytes = b"", check: bool = True) -> str:
        done = subprocess.run([cls.engine, *args], input=given, capture_output=True, timeout=PATIENCE_SECONDS)
        assert done.returncode == 0 or not check, done.stderr
        return done.stdout.decode()

    def image(self, suffix: str = "-mcp", *changes: str) -> str:
        name = f"localhost/{self.tag}{suffix}"
        if name not in self.images:
            options = [f"--change={change}" for change in [IMAGE_COMMAND, f"ENV IMAGE={name}", *changes]]
            self.cli("import", *options, "-", name, given=image_archive())
            self.images.add(name)
        return name

    def running(self, image: str) -> set[str]:
        """By the kernel's word, which is also much quicker than an engine's."""
        ids = set()
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if f"IMAGE={image}".encode() in (process / "environ").read_bytes().split(b"\0"):
                    ids.update(re.findall("[0-9a-f]{64}", (process / "cgroup").read_text())[-1:])
        return ids

    def run_line(self, image: str, *options: str) -> list[str]:
        return [self.engine, "run", "-i", "--rm", "--network=none", *options, image]

    def start(self, image: str, command: Sequence[str], **options: Any) -> tuple[Client, str]:
        """Returns the command's process, on a wire that we hold, and the ID of the container that it has started."""
        before = self.running(image)
        client = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=self.home, env=self.environment(), **options
        )
        self.clients.append(client)
        for pipe in filter(None, [client.stdin, client.stdout]):
            # As if a host of that user's had made it.
            os.fchown(pipe.fileno(), options.get("user", -1), -1)
        started: set[str] = set()

        def has_started() -> bool:
            started.update(self.running(image) - before)
            return bool(started)

        until("the container runs", has_started)
        return client, started.pop()

    def environment(self) -> dict[str, str]:
        return {**os.environ, "HOME": str(self.home)}

    def mcpreap(self, *args: str, status: int = 0, **options: Any) -> Json:
        command = [MCPREAP, "--json", *args, f"--server=*{self.tag}*"]
        command += [f"--cleanup-timeout={PATIENCE_SECONDS}s", "--grace=1s"] if args[0] == "sweep" else []
        done = subprocess.run(command, capture_output=True, cwd=self.home, env=self.environment(), **options)
        assert done.returncode == status, done.stdout + done.stderr
        document: Json = json.loads(done.stdout)
        return document

    def rows(self, **options: Any) -> list[Json]:
        servers: list[Json] = self.mcpreap("list", **options)["servers"]
        return servers

    def await_states(self, wanted: dict[str, str], **options: Any) -> None:
        """An engine takes a moment to pass the end of its input on."""
        seen: list[Json] = []

        def has_them() -> bool:
            seen[:] = self.rows(**options)
            return {row["container"]["id"]: row["state"] for row in seen if row["container"]} == wanted

        try:
            until(f"the states are {wanted}", has_them)
        except AssertionError as failure:
            raise AssertionError(json.dumps(seen, indent=1)) from failure

    def sweep(self, *options: str, **settings: Any) -> set[str]:
        """Returns the containers that it stopped."""
        report = self.mcpreap("sweep", *options, **settings)
        assert report["complete"] and not report["warnings"], report
        assert all(stop["outcome"] == "terminated" for stop in report["containers"]), report
        return {stop["id"] for stop in report["containers"]}
