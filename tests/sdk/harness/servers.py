"""The servers, each with the command that a user would put in a host's config."""

import json
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from harness import MCPREAP, SUITE


@dataclass(frozen=True)
class Server:
    argv: list[str]
    tool: str
    arguments: dict[str, object]
    answer: str

    def wrapped(self, *options: str) -> "Server":
        return replace(self, argv=[MCPREAP, "wrap", "--name", "foo", *options, "--", *self.argv])


def npx(package: str) -> list[str]:
    version = json.loads((SUITE / "package.json").read_text())["dependencies"][package]
    return ["npx", "-y", f"{package}@{version}"]


EVERYTHING = Server(
    npx("@modelcontextprotocol/server-everything"), "echo", {"message": "hello"}, "Echo: hello"
)
TIME = Server(
    ["uvx", "mcp-server-time"],
    "convert_time",
    {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"},
    "T21:00:00+09:00",
)
TOOLBOX = Server([sys.executable, str(SUITE / "servers/toolbox.py")], "echo", {"message": "hello"}, "hello")


def saver(file: Path, on: str, seconds: float) -> Server:
    argv = [sys.executable, str(SUITE / "servers/saver.py"), str(file), on, str(seconds)]
    return replace(TOOLBOX, argv=argv)


SERVERS = {"npx": EVERYTHING, "uvx": TIME, "script": TOOLBOX}
