"""Published servers that have neither a conventional name nor a built-in rule.

A test passes in the URL of harness.website. Each docstring lists the witnesses in the pinned version.
`env` stands for the variables of a host's config entry, and is gone once the server runs.
"""

from harness import INSTALLED, SUITE
from harness.servers import Server, npx
from harness.website import WORD

NO_UPDATE_CHECK = "FASTMCP_CHECK_FOR_UPDATES=off"


def repomix(_url: str) -> Server:
    """Node. `--mcp` and a dependency. The import of the SDK is inside a branch."""
    argv = [*npx("repomix"), "--mcp"]
    return Server(argv, "file_system_read_directory", {"path": str(SUITE)}, "conftest.py")


def hello_world(_url: str) -> Server:
    """Node, through the link that npm installs. `mcp-X`, a dependency, and an import in the entry point."""
    program = INSTALLED / "node/node_modules/.bin/mcp-hello-world"
    return Server([str(program)], "echo", {"message": "hello"}, "You said: hello")


def review_graph(subcommand: str) -> Server:
    """FastMCP on SDK 1, from a venv. Two subcommands serve, and the import of the SDK is inside a branch."""
    program = INSTALLED / "sdk1-venv/bin/code-review-graph"
    return Server(["env", NO_UPDATE_CHECK, str(program), subcommand], "list_repos_tool", {}, "0 registered")


def review_graph_mcp(_url: str) -> Server:
    """`mcp` as the subcommand, and a dependency."""
    return review_graph("mcp")


def review_graph_serve(_url: str) -> Server:
    """A serving verb and a dependency, with no hint in its name or arguments."""
    return review_graph("serve")


def web_forager(url: str) -> Server:
    """FastMCP. No "mcp" in its command, but its own modules import the SDK unconditionally."""
    argv = ["env", NO_UPDATE_CHECK, "uvx", "web-forager", "serve"]
    return Server(argv, "web_fetch", {"url": url, "allow_jina": False}, WORD)


def achlens(_url: str) -> Server:
    """Python SDK 2. Its metadata has a name in the MCP registry. Only a function imports the SDK."""
    return Server(["uvx", "achlens", "serve"], "server_status", {}, "ready")


def alertmanager(url: str) -> Server:
    """Go, below a Node shim. `mcp-X`, and the SDK in the binary's build info."""
    return Server(["env", f"ALERTMANAGER_URL={url}", *npx("mcp-alertmanager")], "getReceivers", {}, WORD)
