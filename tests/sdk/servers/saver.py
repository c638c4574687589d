"""`saver.py FILE term|eof SECONDS`: a server that takes that long to save FILE, on TERM or at EOF.

A TERM in the middle of the save ends it, as with Node's `process.once("SIGTERM")`.
"""

import os
import signal
import sys
import time
from pathlib import Path

from mcp.server import MCPServer

LIFETIME_SECONDS = 3600

server = MCPServer("saver", log_level="WARNING")


@server.tool()
def echo(message: str) -> str:
    return message


def main(file: str, on: str, seconds: str) -> None:
    def save(*_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        time.sleep(float(seconds))
        Path(file).write_text("saved")
        os._exit(0)

    if on == "term":
        signal.signal(signal.SIGTERM, save)
    server.run()
    if on == "eof":
        save()
    time.sleep(LIFETIME_SECONDS)


if __name__ == "__main__":
    main(*sys.argv[1:])
