"""Under `wrap` a server does at least as well as a bare one."""

import pytest

from harness.processes import await_death
from harness.servers import TIME, saver
from harness.windows import all_processes, below_cmd, started_since


@pytest.mark.parametrize("ending", ["kill", "exit"])
def test_wrapped_uvx_server_answers_and_ends_with_the_python_client(stage, ending):
    earlier = all_processes()
    client = stage.connect("python", TIME.wrapped())
    assert [(server["name"], server["state"]) for server in stage.servers().values()] == [("foo", "active")]
    assert stage.sweep() == set()
    assert client.gets_answers()
    started = started_since(earlier)

    getattr(client, ending)()

    await_death(started)
    assert stage.states() == {}


def assert_saves(stage, sdk, server, ending, file):
    earlier = all_processes()
    client = stage.connect(sdk, server)
    assert client.gets_answers()
    started = started_since(earlier)

    getattr(client, ending)()

    await_death(started)
    assert file.read_text() == "saved"


# Each client closes the input, and ends its child 2 s later.
def test_server_that_saves_at_a_clean_close_saves_when_wrapped(stage, sdk):
    bare, wrapped = stage.folder / "bare", stage.folder / "wrapped"

    assert_saves(stage, sdk, saver(bare, "eof", 0.3), "exit", bare)
    assert_saves(stage, sdk, saver(wrapped, "eof", 0.3).wrapped(), "exit", wrapped)


# Node ends only cmd.exe, so the bare server has as long as it needs.
@pytest.mark.parametrize("ending", ["kill", "exit"])
def test_server_that_saves_after_its_node_host_is_gone_saves_when_wrapped(stage, ending):
    bare, wrapped = stage.folder / "bare", stage.folder / "wrapped"

    assert_saves(stage, "typescript", below_cmd(saver(bare, "eof", 3)), ending, bare)
    assert_saves(stage, "typescript", below_cmd(saver(wrapped, "eof", 3)).wrapped(), ending, wrapped)
