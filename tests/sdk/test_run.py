"""`run --check` around a real client."""

import json

import pytest

from harness import MCPREAP
from harness.leaks import start_timer
from harness.processes import is_alive, living
from harness.servers import EVERYTHING, SERVERS, TOOLBOX

CHECK = [MCPREAP, "run", "--check", "--"]


@pytest.mark.parametrize("server", SERVERS)
def test_client_that_closes_cleanly_passes(stage, sdk, server):
    client = stage.connect(sdk, SERVERS[server], below=CHECK)
    assert client.gets_answers()

    assert client.exit() == 0
    assert living(client.tree) == []


def test_client_that_abandons_a_server_with_a_timer_fails(stage, sdk, bystanders):
    client = stage.connect(sdk, EVERYTHING, below=CHECK)
    start_timer(client)
    assert living(client.tree) == client.tree

    assert client.abandon() == 3
    assert living(client.tree) == []
    assert all(bystander.gets_answers() for bystander in bystanders)


def test_report_names_the_client_and_the_test_behind_a_leak(stage, sdk):
    stage.environment["PYTEST_CURRENT_TEST"] = "test_notes.py::test_search (call)"
    client = stage.connect(sdk, EVERYTHING, below=[MCPREAP, "run", "--check", "--report=leaks.json", "--"])
    start_timer(client)

    assert client.abandon() == 3
    [origin] = json.loads((stage.folder / "leaks.json").read_text())["origins"]
    assert origin["started_by"]["pid"] == client.process.pid
    assert origin["test"] == "test_notes.py::test_search (call)"


def test_clean_typescript_close_that_leaves_node_behind_fails(stage):
    client = stage.connect("typescript", EVERYTHING, below=CHECK)
    start_timer(client)
    client.close()
    assert is_alive(client.tree[-1])

    assert client.exit() == 3
    assert living(client.tree) == []


def test_tools_child_is_a_leak_with_all(stage, sdk):
    client = stage.connect(sdk, TOOLBOX, below=[MCPREAP, "run", "--check", "--all", "--"])
    child = client.start_child(stubborn=True)
    client.close()
    assert is_alive(child)

    assert client.exit() == 3
    assert not is_alive(child)
