"""A scratch HOME in which npx and uvx work offline."""

import json
import os
import sys
from pathlib import Path

from harness import INSTALLED


def furnish(home: Path) -> dict[str, str]:
    """Returns the environment. Settings go in files, since the SDKs pass on little but HOME and PATH."""
    registry = (INSTALLED / "npm-registry").read_text().strip()
    (home / ".config/uv").mkdir(parents=True)
    (home / ".npmrc").write_text(
        f"cache={INSTALLED / 'npm-cache'}\nregistry={registry}\n"
        "offline=true\nupdate-notifier=false\nlogs-max=0\n"
    )
    (home / ".config/uv/uv.toml").write_text(
        f"cache-dir = {json.dumps(str(INSTALLED / 'uv-cache'))}\n"
        f"find-links = [{json.dumps(str(INSTALLED / 'wheels'))}]\n"
        "no-index = true\noffline = true\n"
    )
    # The wheels suit this Python, and uvx might choose another.
    (home / ".config/uv/.python-version").write_text(f"{Path(sys.executable).resolve()}\n")
    return {"HOME": str(home), "PATH": os.environ["PATH"], "NODE_PATH": str(INSTALLED / "node/node_modules")}
