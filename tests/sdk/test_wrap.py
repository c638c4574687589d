"""Under `wrap` a server answers as before, and the leaks of test_leaks.py end with no sweep."""

import os
import signal

import pytest

from harness.leaks import BLOCKING_TOOLS, enter_blocking_tool, start_timer
from harness.processes import await_death, ignores, living
from harness.servers import EVERYTHING, SERVERS, TOOLBOX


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
    client = stage.connect(sdk, EVERYTHING.wrapped())
    start_timer(client)

    assert_leaves_nothing(stage, client, getattr(client, ending))


@pytest.mark.parametrize("tool", BLOCKING_TOOLS)
def test_python_server_in_a_blocking_tool_ends_with_a_killed_client(stage, sdk, tool):
    client = stage.connect(sdk, TOOLBOX.wrapped())
    enter_blocking_tool(stage, client, tool)

    assert_leaves_nothing(stage, client, client.kill)


def test_tools_child_ends_with_a_clean_close(stage, sdk):
    client = stage.connect(sdk, TOOLBOX.wrapped())
    client.start_child(stubborn=False)

    assert_leaves_nothing(stage, client, client.close)


@pytest.mark.parametrize("ending", ["kill", "close"])
def test_tools_child_that_calls_setsid_and_ignores_term_ends_with_the_client(stage, sdk, ending):
    client = stage.connect(sdk, TOOLBOX.wrapped())
    child = client.start_child(stubborn=True)
    assert os.getsid(child.pid) == child.pid
    assert ignores(child, signal.SIGTERM)

    assert_leaves_nothing(stage, client, getattr(client, ending))


def test_npx_server_with_a_timer_ends_although_wrap_was_killed(stage, sdk):
    client = stage.connect(sdk, EVERYTHING.wrapped())
    start_timer(client)

    def kill_wrap_and_client():
        client.tree[0].kill()
        client.kill()

    assert_leaves_nothing(stage, client, kill_wrap_and_client)
