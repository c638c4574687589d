"""A scratch home folder in which npx and uvx work offline."""

import json
import os
import sys
from pathlib import Path

from harness import INSTALLED


def furnish(home: Path) -> dict[str, str]:
    """Returns the environment. Settings go in files, since the SDKs pass on little but the home and PATH."""
    if sys.platform == "win32":
        return furnish_for_windows(home)
    # The wheels suit this Python, and uvx might choose another.
    configure_uv(home / ".config/uv", Path(sys.executable).resolve())
    configure_npm(home, INSTALLED / "npm-registry")
    return {"HOME": str(home), "PATH": os.environ["PATH"], "NODE_PATH": str(INSTALLED / "node/node_modules")}


def furnish_for_windows(home: Path) -> dict[str, str]:
    roaming, local = home / "AppData/Roaming", home / "AppData/Local"
    local.mkdir(parents=True)
    configure_uv(roaming / "uv", Path(sys.base_prefix, "python.exe"))
    configure_npm(home, INSTALLED.parent / "npm-registry")
    system = ["COMSPEC", "PATH", "PATHEXT", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP"]
    return {name: os.environ[name] for name in system} | {
        "USERPROFILE": str(home),
        "APPDATA": str(roaming),
        "LOCALAPPDATA": str(local),
        "NODE_PATH": str(INSTALLED.parent / "node/node_modules"),
    }


def configure_npm(home: Path, registry_file: Path) -> None:
    (home / ".npmrc").write_text(
        f"cache={(INSTALLED / 'npm-cache').as_posix()}\nregistry={registry_file.read_text().strip()}\n"
        "offline=true\nupdate-notifier=false\nlogs-max=0\n"
    )


def configure_uv(folder: Path, python: Path) -> None:
    folder.mkdir(parents=True)
    (folder / "uv.toml").write_text(
        f"cache-dir = {json.dumps(str(INSTALLED / 'uv-cache'))}\n"
        f"find-links = [{json.dumps(str(INSTALLED / 'wheels'))}]\n"
        "no-index = true\noffline = true\n"
    )
    (folder / ".python-version").write_text(f"{python}\n")
