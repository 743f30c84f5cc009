"""Starts the app's scripts by forking a process that has the libraries loaded, so that weeks of searches take minutes.

Each script still has a process of its own, and shares nothing with the last but the store.
"""

import atexit
import json
import os
import runpy
import signal
import socket
import subprocess
import sys
import traceback
from functools import cache
from importlib import import_module
from pathlib import Path

PRELOADED = (
    "splunk.protocol",
    "splunk.packing",
    "splunk.alerts",
    "splunk.open_windows",
    "splunk.merging",
    "splunk.features",
    "events.normalise",
    "features.builder",
    "engine",
    "model.training.trainer",
)


class Forked:
    """The parts of subprocess.Popen that the double uses."""

    def __init__(self, arguments, env, stderr, library):
        (their_input, our_input), (our_output, their_output), (status, their_status) = (os.pipe() for _ in range(3))
        theirs = [their_input, their_output, os.dup(stderr.fileno()), their_status]
        socket.send_fds(_zygote(library), [json.dumps([arguments, env]).encode()], theirs)
        for descriptor in theirs:
            os.close(descriptor)
        self.stdin, self.stdout = os.fdopen(our_input, "wb"), os.fdopen(our_output, "rb")
        self._status = status

    def wait(self):
        with os.fdopen(self._status) as status:
            return int(status.read() or -1)


@cache
def _zygote(library):
    """`library` is the folder that holds the package ueba."""
    ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    command = [sys.executable, "-I", __file__, str(theirs.fileno()), library]
    process = subprocess.Popen(command, pass_fds=[theirs.fileno()])
    theirs.close()
    atexit.register(process.wait)
    atexit.register(ours.close)
    return ours


def _run(arguments, env, descriptors):
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for standard, descriptor in enumerate(descriptors[:3]):
        os.dup2(descriptor, standard)
    os.environ.clear()
    os.environ.update(env)
    sys.argv, code = arguments, 0
    try:
        runpy.run_path(arguments[0], run_name="__main__")
    except SystemExit as stop:
        code = stop.code or 0
    except BaseException:
        traceback.print_exc()
        code = 1
    sys.stderr.flush()
    os.write(descriptors[3], str(code).encode())
    os._exit(0)


if __name__ == "__main__":
    sys.path.insert(0, sys.argv[2])
    for module in PRELOADED:
        if Path(sys.argv[2], "ueba", *module.split(".")).with_suffix(".py").exists():
            import_module(f"ueba.{module}")
    import_module("ueba.events.site").Site()  # Parses the shipped mappings and signals.
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    requests = socket.socket(fileno=int(sys.argv[1]))
    while (request := socket.recv_fds(requests, 2**17, 4))[0]:
        if not os.fork():
            _run(*json.loads(request[0]), request[1])
        for received in request[1]:
            os.close(received)
