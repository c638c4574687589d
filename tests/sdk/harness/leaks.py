"""The steps that make a healthy server outlive its connection."""

from harness.client import Client
from harness.processes import holds_soon, is_stopped
from harness.stage import Stage

BLOCKING_TOOLS = ["block_event_loop", "block_worker_thread"]


def start_timer(client: Client) -> None:
    """server-everything sets an interval, which keeps node running after EOF."""
    assert "Started" in client.call("toggle-subscriber-updates")


def enter_blocking_tool(stage: Stage, client: Client, tool: str) -> None:
    entered = stage.folder / "entered"
    client.send("call", tool=tool, arguments={"entered": str(entered)})
    assert holds_soon(entered.exists), f"the server never entered {tool}"


def freeze(client: Client) -> None:
    """Stops the process at the bottom of the tree, so that it cannot see EOF. Its launchers wait for it."""
    server = client.tree[-1]
    server.suspend()
    assert holds_soon(lambda: is_stopped(server)), "the server never stopped"
