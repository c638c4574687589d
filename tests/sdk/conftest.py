from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import pytest

from harness import website
from harness.client import SDKS, Client
from harness.servers import EVERYTHING, TIME
from harness.stage import Stage


@pytest.fixture
def stage(tmp_path: Path) -> Iterator[Stage]:
    with ExitStack() as cleanups:
        yield Stage(tmp_path, cleanups)


@pytest.fixture(params=SDKS)
def sdk(request: pytest.FixtureRequest) -> str:
    return str(request.param)


@pytest.fixture
def bystanders(stage: Stage) -> list[Client]:
    """A healthy client of each SDK. One uses the very package that leaks."""
    return [stage.connect("python", TIME), stage.connect("typescript", EVERYTHING)]


@pytest.fixture
def url() -> Iterator[str]:
    with website.serve() as address:
        yield address
