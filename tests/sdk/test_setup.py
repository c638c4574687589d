"""A real host loads a config that `setup` rewrote, connects, is killed, and leaves nothing."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from psutil import Process

from harness import INSTALLED, PATIENCE_SECONDS, SUITE
from harness.processes import await_death, holds_soon, living
from harness.servers import TOOLBOX
from harness.stage import HAS_PRIVATE_PIDS

pytestmark = pytest.mark.skipif(not HAS_PRIVATE_PIDS, reason="needs namespace isolation")

PORT = 4096
# The worker is off the wire, so the end of its input cannot end it.
COMMAND = ["sh", "-c", 'sleep 600 </dev/null >/dev/null & exec "$@"', "sh", *TOOLBOX.argv]
CONFIG = f"""{{
  "$schema": "./schema.json",
  // A comment, and trailing commas.
  "mcp": {{
    "toolbox": {{ "type": "local", "command": {json.dumps(COMMAND)}, "timeout": 60000, }},
  }},
}}
"""
OFFLINE = {f"OPENCODE_DISABLE_{what}": "1" for what in ["AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS"]}


@pytest.fixture(scope="session")
def opencode():
    """The binary, installed once for each manifest."""
    wanted, folder = (SUITE / "hosts/package.json").read_text(), INSTALLED / "hosts"
    pins = folder / "pins"
    if not pins.exists() or pins.read_text() != wanted:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        (folder / "package.json").write_text(wanted)
        registry = (INSTALLED / "npm-registry").read_text().strip()
        options = ["--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]
        subprocess.run(["npm", "install", f"--registry={registry}", *options], cwd=folder, check=True)
        pins.write_text(wanted)
    # The shortest name is the build for glibc.
    return min(folder.glob("node_modules/opencode-linux-*/bin/opencode"), key=lambda path: len(str(path)))


def serve(stage, opencode):
    """Starts opencode in a network of its own, where there is only loopback."""
    offline = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    log = stage.folder / "opencode.log"
    with log.open("w") as output:
        host = subprocess.Popen(
            [*offline, opencode, "serve", f"--port={PORT}"],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            cwd=stage.folder,
            env=stage.environment | OFFLINE,
        )
    stage.cleanups.callback(host.wait)
    stage.cleanups.callback(host.kill)
    holds_soon(lambda: "listening" in log.read_text() or host.poll() is not None)
    assert "listening" in log.read_text()
    return Process(host.pid)


def connect(host):
    """opencode starts its servers when it is asked about them. Returns their processes."""
    fetch = "import sys, urllib.request as r; print(r.urlopen(sys.argv[1]).read().decode())"
    inside = ["nsenter", f"--target={host.pid}", "--net"]
    reply = subprocess.check_output(
        [*inside, sys.executable, "-c", fetch, f"http://127.0.0.1:{PORT}/mcp"],
        env={"PATH": os.environ["PATH"]},
        timeout=PATIENCE_SECONDS,
    )
    assert json.loads(reply) == {"toolbox": {"status": "connected"}}
    return host.children(recursive=True)


def worker_in(tree):
    [worker] = [process for process in living(tree) if process.name() == "sleep"]
    return worker


@pytest.fixture
def config(stage):
    path = stage.folder / "home/.config/opencode/opencode.jsonc"
    path.parent.mkdir()
    path.write_text(CONFIG)
    return path


def test_after_setup_a_killed_opencode_leaves_nothing(stage, opencode, config):
    assert stage.mcpreap("setup", "--yes")["restart"] == ["opencode"]
    host = serve(stage, opencode)
    tree = connect(host)
    assert worker_in(tree)
    listed = [(server["name"], server["host"]) for server in stage.servers().values()]
    assert listed == [("toolbox", "opencode")]

    host.kill()

    await_death(tree)
    assert stage.states() == {}
    stage.mcpreap("setup", "--undo", "--yes")
    assert config.read_text() == CONFIG


@pytest.mark.usefixtures("config")
def test_without_setup_it_leaves_the_worker(stage, opencode):
    host = serve(stage, opencode)
    tree = connect(host)
    worker = worker_in(tree)
    stage.cleanups.callback(worker.kill)

    host.kill()

    await_death([process for process in tree if process != worker])
    assert living(tree) == [worker]
