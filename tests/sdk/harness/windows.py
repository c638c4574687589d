"""What the tests for Windows share."""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import psutil
from psutil import Process

from harness.processes import living
from harness.servers import EVERYTHING, Server
from harness.stage import Stage


def below_cmd(server: Server) -> Server:
    return replace(server, argv=["cmd", "/c", *server.argv])


NPX_FORMS = {"npx": EVERYTHING, "cmd-npx": below_cmd(EVERYTHING)}


def configure(stage: Stage, name: str, server: Server) -> Path:
    """Writes Claude Desktop's config with one entry, and with the line ends of Windows."""
    command, *args = server.argv
    path = Path(stage.environment["APPDATA"], "Claude/claude_desktop_config.json")
    path.parent.mkdir()
    config = {"mcpServers": {name: {"command": command, "args": args}}}
    path.write_text(json.dumps(config, indent=2), newline="\r\n")
    return path


def as_configured(config: Path, name: str, server: Server) -> Server:
    """The server with the command that its entry has now."""
    entry = json.loads(config.read_bytes())["mcpServers"][name]
    return replace(server, argv=[entry["command"], *entry["args"]])


def all_processes() -> list[Process]:
    """Leaves out the two that Wine starts when a program asks about windows, as mcpreap does."""
    running = living(psutil.process_iter(["name"]))
    return [process for process in running if process.info["name"] not in ("explorer.exe", "rpcss.exe")]


def started_since(earlier: list[Process]) -> list[Process]:
    """The living processes that are not among `earlier`. A keeper has no living parent to find it by."""
    return [process for process in all_processes() if process not in earlier]


def without_consoles(processes: Iterable[Process]) -> list[Process]:
    """Windows starts a conhost.exe below the first process of a console, and ends it after the last."""
    return [process for process in processes if process.name().lower() != "conhost.exe"]
