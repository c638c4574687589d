"""A real host loads a config that `setup` rewrote, connects, is killed, and leaves nothing."""

import json

import pytest

from harness import opencode
from harness.processes import await_death, living
from harness.servers import TOOLBOX
from harness.stage import HAS_PRIVATE_PIDS

pytestmark = pytest.mark.skipif(not HAS_PRIVATE_PIDS, reason="needs namespace isolation")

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


def worker_in(tree):
    [worker] = [process for process in living(tree) if process.name() == "sleep"]
    return worker


@pytest.fixture
def config(stage):
    return opencode.configure(stage, CONFIG)


def test_after_setup_a_killed_opencode_leaves_nothing(stage, config):
    assert stage.mcpreap("setup", "--yes")["restart"] == ["opencode"]
    host = opencode.serve(stage)
    tree = opencode.connect(host, stage.folder)
    assert worker_in(tree)
    listed = [(server["name"], server["host"]) for server in stage.servers().values()]
    assert listed == [("toolbox", "opencode")]

    host.kill()

    await_death(tree)
    assert stage.states() == {}
    stage.mcpreap("setup", "--undo", "--yes")
    assert config.read_text() == CONFIG


@pytest.mark.usefixtures("config")
def test_without_setup_it_leaves_the_worker(stage):
    host = opencode.serve(stage)
    tree = opencode.connect(host, stage.folder)
    worker = worker_in(tree)
    stage.cleanups.callback(worker.kill)

    host.kill()

    await_death([process for process in tree if process != worker])
    assert living(tree) == [worker]
