"""A real host: `opencode serve`, in a network of its own where there is only loopback."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlencode

from psutil import Process

from harness import INSTALLED, PATIENCE_SECONDS, SUITE
from harness.processes import holds_soon
from harness.stage import Stage

PORT = 4096
OFFLINE = {f"OPENCODE_DISABLE_{what}": "1" for what in ["AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS"]}


def install() -> Path:
    """Returns the binary, which is installed once for each manifest."""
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


def configure(stage: Stage, text: str) -> Path:
    path = stage.folder / "home/.config/opencode/opencode.jsonc"
    path.parent.mkdir()
    path.write_text(text)
    return path


def serve(stage: Stage) -> Process:
    offline = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    log = stage.folder / "opencode.log"
    with log.open("w") as output:
        host = subprocess.Popen(
            [*offline, str(install()), "serve", f"--port={PORT}"],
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


def connect(host: Process, project: Path) -> list[Process]:
    """Makes opencode start the project's copy of the server `toolbox`. Returns the new processes."""
    earlier = host.children(recursive=True)
    fetch = "import sys, urllib.request as r; print(r.urlopen(sys.argv[1]).read().decode())"
    url = f"http://127.0.0.1:{PORT}/mcp?{urlencode({'directory': project})}"
    reply = subprocess.check_output(
        ["nsenter", f"--target={host.pid}", "--net", sys.executable, "-c", fetch, url],
        env={"PATH": os.environ["PATH"]},
        timeout=PATIENCE_SECONDS,
    )
    assert json.loads(reply) == {"toolbox": {"status": "connected"}}
    return [process for process in host.children(recursive=True) if process not in earlier]
