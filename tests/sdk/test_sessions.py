"""A person frees the servers of one live session, with the command that mcpreap prints or in `top`."""

import json
import shlex

import pytest

from harness import opencode
from harness.processes import await_death, holds_soon, is_alive, living
from harness.servers import TOOLBOX
from harness.stage import HAS_PRIVATE_PIDS
from harness.terminal import Terminal

pytestmark = pytest.mark.skipif(not HAS_PRIVATE_PIDS, reason="needs namespace isolation")

CONFIG = json.dumps({"mcp": {"toolbox": {"type": "local", "command": TOOLBOX.argv, "timeout": 60000}}})


def run_suggested(stage, output):
    """Runs the one command in `output` that selects a host, for real."""
    lines = [line.split() for line in output.splitlines()]
    [command] = [
        shlex.join(line) for line in lines if line[:2] == ["mcpreap", "sweep"] and "--host-pid" in line
    ]
    return stage.text(*[word for word in shlex.split(command)[1:] if word != "--dry-run"], "--yes")


def two_projects(stage):
    """Returns opencode, and the trees of its servers in the folders shop and blog."""
    opencode.configure(stage, CONFIG)
    host = opencode.serve(stage)
    projects = [stage.folder / "shop", stage.folder / "blog"]
    for project in projects:
        project.mkdir()
    return host, [opencode.connect(host, project) for project in projects]


def test_list_gives_the_command_that_frees_one_stopped_session_of_three(stage, sdk):
    stale, *others = [stage.connect(sdk, TOOLBOX) for _ in range(3)]
    stale.process.suspend()
    assert holds_soon(lambda: stale.process.status() == "stopped")

    result = run_suggested(stage, stage.text("list"))

    assert "freed" in result.lower()
    assert living(stale.tree) == []
    assert is_alive(stale.process)
    assert all(other.gets_answers() for other in others)


def test_a_real_host_is_shown_by_project_and_its_pid_leads_to_the_right_command(stage):
    host, trees = two_projects(stage)
    listed = stage.text("list")
    assert all(text in listed for text in ["several sessions", "shop", "blog", "mcpreap top"])
    assert "\N{MULTIPLICATION SIGN}2" not in listed

    advice = stage.text("sweep", str(host.pid))
    assert all(living(tree) == tree for tree in trees)
    run_suggested(stage, advice)

    await_death([process for tree in trees for process in tree])
    assert is_alive(host)


def test_top_ends_one_projects_server_of_a_real_host(stage):
    host, (shop, blog) = two_projects(stage)
    top = Terminal(stage, "top")
    top.await_text("2 servers")

    top.press(f"/{stage.folder / 'shop'}\rG ")
    top.await_text("Marked: 1 server")
    top.press("x")
    top.await_text("may be in use")
    top.press("y")

    await_death(shop)
    assert living(blog) == blog
    assert is_alive(host)
