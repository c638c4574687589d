"""The chain that a Node host leaves, and what `list` and `sweep` do about it next to healthy clients."""

import pytest

from harness.leaks import start_timer
from harness.processes import await_death, living, pids
from harness.servers import EVERYTHING
from harness.windows import NPX_FORMS, without_consoles


@pytest.mark.parametrize("form", NPX_FORMS)
def test_npx_server_with_a_timer_outlives_a_killed_host_and_is_swept_whole(stage, bystanders, form):
    active = {client.tree[0].pid: "active" for client in bystanders}
    client = stage.connect("typescript", NPX_FORMS[form])
    top, *leak = without_consoles(client.tree)
    start_timer(client)

    client.kill()

    # Node ends only its own child.
    await_death([top])
    assert [process.name() for process in living(leak)] == ["node.exe", "cmd.exe", "node.exe"]
    assert stage.states() == {leak[0].pid: "orphaned", **active}
    assert stage.sweep("--dry-run") == pids(leak)
    assert living(leak) == leak

    assert stage.sweep() == pids(leak)

    assert living(leak) == []
    assert stage.states() == active
    for bystander in bystanders:
        assert living(bystander.tree) == bystander.tree
        assert bystander.gets_answers()


# The client closes the server's input but keeps its output, and a closed input alone is no proof on Windows.
def test_chain_that_a_clean_close_leaves_is_spared_until_its_host_exits(stage):
    client = stage.connect("typescript", EVERYTHING)
    top, *leak = without_consoles(client.tree)
    start_timer(client)
    client.close()
    await_death([top])
    assert stage.states() == {leak[0].pid: "active"}
    assert stage.sweep() == set()
    assert living(leak) == leak

    assert client.exit() == 0

    assert stage.sweep() == pids(leak)
    assert living(leak) == []
