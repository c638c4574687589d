"""Published servers with unconventional names and no config: each is seen, and swept only if certain."""

import pytest

from harness import published
from harness.leaks import freeze
from harness.processes import living, pids

CERTAIN = [
    published.repomix,
    published.hello_world,
    published.review_graph_mcp,
    published.achlens,
    published.web_forager,
    published.alertmanager,
]
LEADS = [published.review_graph_serve]


def active(clients):
    return {client.tree[0].pid: "active" for client in clients}


def assert_unharmed(clients):
    for client in clients:
        assert living(client.tree) == client.tree
        assert client.gets_answers()


def assert_spared_while_in_use(stage, clients):
    assert stage.states() == active(clients)
    assert stage.sweep() == set()
    assert_unharmed(clients)


def leak(client):
    freeze(client)
    client.kill()
    assert living(client.tree) == client.tree


def verdict(stage, client):
    listed = stage.servers()[client.tree[0].pid]
    return listed["state"], listed["confidence"]


@pytest.mark.parametrize("server", CERTAIN)
def test_certain_server_is_swept_once_it_leaks(stage, sdk, bystanders, url, server):
    client, twin = stage.connect(sdk, server(url)), stage.connect(sdk, server(url))
    assert_spared_while_in_use(stage, [client, twin, *bystanders])

    leak(client)

    assert verdict(stage, client) == ("orphaned", "certain")
    assert stage.sweep() == pids(client.tree)
    assert living(client.tree) == []
    assert_spared_while_in_use(stage, [twin, *bystanders])


@pytest.mark.parametrize("server", LEADS)
def test_leaked_lead_is_listed_and_swept_only_on_request(stage, sdk, bystanders, url, server):
    client, twin = stage.connect(sdk, server(url)), stage.connect(sdk, server(url))
    assert_spared_while_in_use(stage, [client, twin, *bystanders])

    leak(client)

    assert verdict(stage, client) == ("suspect", "lead")
    assert stage.sweep() == set()
    assert living(client.tree) == client.tree

    assert stage.sweep("--include-suspect", "--yes") == pids(client.tree)
    assert living(client.tree) == []
    assert_spared_while_in_use(stage, [twin, *bystanders])
