"""Runs mcpreap on a pseudo-terminal of 80 by 24."""

import os
import pty
import select
import subprocess
import termios

import pyte

from harness import MCPREAP, PATIENCE_SECONDS
from harness.stage import Stage


class Terminal:
    def __init__(self, stage: Stage, *args: str) -> None:
        self.keyboard, device = pty.openpty()
        termios.tcsetwinsize(device, (24, 80))
        self.screen = pyte.Screen(80, 24)
        self.stream = pyte.ByteStream(self.screen)
        self.job = subprocess.Popen(
            ["setsid", "--ctty", MCPREAP, *args],
            stdin=device,
            stdout=device,
            stderr=device,
            cwd=stage.folder,
            env=stage.environment | {"TERM": "xterm"},
        )
        stage.cleanups.callback(os.close, self.keyboard)
        stage.cleanups.callback(os.close, device)
        stage.cleanups.callback(self.job.wait)
        stage.cleanups.callback(self.job.kill)

    def press(self, keys: str) -> None:
        os.write(self.keyboard, keys.encode())

    def await_text(self, text: str) -> None:
        while text not in (shown := "\n".join(self.screen.display)):
            assert select.select([self.keyboard], [], [], PATIENCE_SECONDS)[0], f"no {text!r} in:\n{shown}"
            self.stream.feed(os.read(self.keyboard, 65536))
