"""Under `wrap` a server answers as before, and the leaks of test_leaks.py end with no sweep."""

import os
import signal

import pytest

from harness.leaks import BLOCKING_TOOLS, enter_blocking_tool, start_timer
from harness.processes import await_death, ignores, living
from harness.servers import EVERYTHING, SERVERS, TOOLBOX, saver

SHORT_TIMERS = ["--linger", "2s", "--grace", "1s"]


def assert_leaves_nothing(stage, client, ending):
    assert living(client.tree) == client.tree

    ending()

    await_death(client.tree)
    assert stage.states() == {}


@pytest.mark.parametrize("server", SERVERS)
def test_wrapped_server_answers_as_before(stage, sdk, server):
    bare = stage.connect(sdk, SERVERS[server])
    wrapped = stage.connect(sdk, SERVERS[server].wrapped())

    listed = stage.servers()[wrapped.tree[0].pid]

    assert (listed["name"], listed["state"]) == ("foo", "active")
    assert stage.sweep() == set()
    assert wrapped.tools == bare.tools
    assert wrapped.gets_answers()


@pytest.mark.parametrize("ending", ["kill", "close"])
def test_npx_server_with_a_timer_ends_with_its_client(stage, sdk, ending):
    client = stage.connect(sdk, EVERYTHING.wrapped(*SHORT_TIMERS))
    start_timer(client)

    assert_leaves_nothing(stage, client, getattr(client, ending))


@pytest.mark.parametrize("tool", BLOCKING_TOOLS)
def test_python_server_in_a_blocking_tool_ends_with_a_killed_client(stage, sdk, tool):
    client = stage.connect(sdk, TOOLBOX.wrapped(*SHORT_TIMERS))
    enter_blocking_tool(stage, client, tool)

    assert_leaves_nothing(stage, client, client.kill)


def test_tools_child_ends_with_a_clean_close(stage, sdk):
    client = stage.connect(sdk, TOOLBOX.wrapped(*SHORT_TIMERS))
    client.start_child(stubborn=False)

    assert_leaves_nothing(stage, client, client.close)


@pytest.mark.parametrize("ending", ["kill", "close"])
def test_tools_child_that_calls_setsid_and_ignores_term_ends_with_the_client(stage, sdk, ending):
    client = stage.connect(sdk, TOOLBOX.wrapped(*SHORT_TIMERS))
    child = client.start_child(stubborn=True)
    assert os.getsid(child.pid) == child.pid
    assert ignores(child, signal.SIGTERM)

    assert_leaves_nothing(stage, client, getattr(client, ending))


def test_npx_server_with_a_timer_ends_although_wrap_was_killed(stage, sdk):
    client = stage.connect(sdk, EVERYTHING.wrapped(*SHORT_TIMERS))
    start_timer(client)

    def kill_wrap_and_client():
        client.tree[0].kill()
        client.kill()

    assert_leaves_nothing(stage, client, kill_wrap_and_client)


# Each client closes the input, sends TERM 2 s later, and KILL 2 s after that.
@pytest.mark.parametrize(("on", "seconds"), [("term", 0.1), ("term", 1.2), ("eof", 1.2)])
def test_server_that_saves_when_bare_saves_when_wrapped(stage, sdk, on, seconds):
    bare, wrapped = stage.folder / "bare", stage.folder / "wrapped"

    for server in [saver(bare, on, seconds), saver(wrapped, on, seconds).wrapped()]:
        client = stage.connect(sdk, server)
        assert client.gets_answers()
        assert_leaves_nothing(stage, client, client.close)

    assert (bare.read_text(), wrapped.read_text()) == ("saved", "saved")
