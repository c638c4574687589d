"""After `setup`, the host that leaves a chain in test_leaks.py leaves nothing."""

import pytest

from harness.leaks import start_timer
from harness.processes import await_death
from harness.windows import NPX_FORMS, all_processes, as_configured, configure, started_since


@pytest.mark.parametrize("form", NPX_FORMS)
def test_after_setup_a_killed_node_host_leaves_nothing(stage, form):
    config = configure(stage, "demo", NPX_FORMS[form])
    original = config.read_bytes()
    assert stage.mcpreap("setup", "--yes", "--host", "claude-desktop")["restart"] == ["claude-desktop"]
    earlier = all_processes()
    client = stage.connect("typescript", as_configured(config, "demo", NPX_FORMS[form]))
    start_timer(client)
    assert [(server["name"], server["state"]) for server in stage.servers().values()] == [("demo", "active")]
    assert stage.sweep() == set()
    assert client.gets_answers()
    started = started_since(earlier)
    assert any(process.cmdline()[-1].endswith(r"server-everything\dist\index.js") for process in started)

    client.kill()

    await_death(started)
    assert stage.states() == {}
    assert started_since(earlier) == []
    stage.mcpreap("setup", "--undo", "--yes", "--host", "claude-desktop")
    assert config.read_bytes() == original
