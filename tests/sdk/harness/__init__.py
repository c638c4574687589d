"""What the tests share."""

import os
import sys
from pathlib import Path

SUITE = Path(__file__).resolve().parent.parent
INSTALLED = Path(os.environ["SDK_INSTALLED"])
MCPREAP = os.environ["MCPREAP"]

# Only bounds a failure: no passing test waits for it. Under Wine, a server can take a minute to start.
PATIENCE_SECONDS = 300 if sys.platform == "win32" else 60
