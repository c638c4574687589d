"""A server that is in use is listed once, by its name, and a sweep spares it."""

import pytest

from harness.processes import living, pids
from harness.servers import EVERYTHING, TIME, TOOLBOX
from harness.windows import below_cmd, configure, without_consoles

CASES = {
    "typescript-npx": ("typescript", EVERYTHING),
    "typescript-cmd-npx": ("typescript", below_cmd(EVERYTHING)),
    "typescript-uvx": ("typescript", TIME),
    "python-npx": ("python", EVERYTHING),
    "python-uvx": ("python", TIME),
    "python-venv": ("python", TOOLBOX),
}


@pytest.mark.parametrize("case", CASES)
def test_server_in_use_is_active_and_still_answers_after_a_sweep(stage, case):
    sdk, server = CASES[case]
    configure(stage, "demo", server)
    client = stage.connect(sdk, server)
    chain = without_consoles(client.tree)

    [listed] = stage.servers().values()

    assert (listed["name"], listed["state"]) == ("demo", "active")
    assert (listed["pid"], listed["host_pid"]) == (chain[0].pid, client.process.pid)
    assert {process["pid"] for process in listed["processes"]} >= pids(chain)
    assert stage.sweep() == set()
    assert living(client.tree) == client.tree
    assert client.gets_answers()


@pytest.mark.usefixtures("bystanders")
def test_server_that_is_in_no_config_is_named_for_its_package(stage):
    listed = sorted((server["name"], server["state"]) for server in stage.servers().values())

    assert listed == [("@modelcontextprotocol/server-everything", "active"), ("mcp-server-time", "active")]
