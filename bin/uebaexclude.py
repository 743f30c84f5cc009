# Written by `python -m ueba.splunk.generate`.
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "lib"))

from ueba.splunk.launch import run_command

run_command("uebaexclude")
