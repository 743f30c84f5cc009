"""SIGKILL at a seeded line of training, publishing, rollback or checkpointing, through the real engine."""

import os
import random
import signal
import sys
import traceback
from pathlib import Path

import pytest

import ueba
from tests.store.company import score, scores, train
from ueba.store.base import Store
from ueba.store.memory import MemoryBackend

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork"),
    pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning"),
    pytest.mark.parametrize("connect", ["folder", "kv", pytest.param("s3", marks=pytest.mark.slow)], indirect=True),
]
AREAS = ("models/", "checkpoints/")
OPERATIONS = (
    lambda store: train(store, 35, ["profile"]),
    lambda store: score(store, 38, 40, "live").commit({"adapter/cursor": b"40"}),
    lambda store: store.rollback("m"),
)
PRODUCT = str(Path(ueba.__file__).parent)


@pytest.fixture(scope="module")
def starting_point():
    store = Store(MemoryBackend())
    for until in (22, 25, 28):
        train(store, until, ["profile"])
    score(store, 28, 38, "live").commit({"adapter/cursor": b"38"})
    return store.backend


def reset(store, starting_point):
    for area in AREAS:
        store.backend.delete(store.backend.keys(area))
        store.backend.put(starting_point.values(area))


def state(store):
    checkpoint = store.checkpoint("m", "live")
    for bundle in (*store.versions("m"), checkpoint):
        bundle.check()
    return store.open("m").version, checkpoint.read("adapter/cursor"), scores(store, 40, 42, "live")


def run_traced(operation, store, kill_at=None):
    """Returns how many of the product's lines ran before the write to the store began, and how many in all."""
    lines, before_writing = 0, None

    def trace(frame, event, _):
        nonlocal lines, before_writing
        if not frame.f_code.co_filename.startswith(PRODUCT):
            return None
        if before_writing is None and frame.f_code is type(store.backend).put.__code__:
            before_writing = lines
        lines += event == "line"
        if lines == kill_at:
            os.kill(os.getpid(), signal.SIGKILL)
        return trace

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        operation(store)
    finally:
        sys.settrace(previous)
    return before_writing, lines


def was_killed(operation, connect, kill_at):
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
    try:
        print(f"The run ended after {run_traced(operation, connect(), kill_at)[1]} lines.", flush=True)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(0)


@pytest.mark.parametrize("trials", [9, pytest.param(201, marks=pytest.mark.slow)])
def test_a_kill_leaves_one_whole_state_and_the_next_run_recovers(connect, store, starting_point, no_grace, trials):
    choose, survivors = random.Random(trials), set()
    store.records("settings").insert("first", {})  # The very first write to a bucket runs a few more lines.
    for operation in OPERATIONS:
        reset(store, starting_point)
        before = state(store)
        before_writing, lines = run_traced(operation, connect())
        after, keys_after = state(store), [len(store.backend.keys(area)) for area in AREAS]
        assert before != after
        for trial in range(trials // len(OPERATIONS)):
            reset(store, starting_point)
            # Most lines only compute, so three kills in four are aimed at the writing.
            kill_at = choose.randrange(before_writing if trial % 4 else 1, lines)
            assert was_killed(operation, connect, kill_at)
            found = state(store)
            assert found in (before, after), kill_at
            survivors.add("new" if found == after else "previous")
            if found == before:
                operation(store)
                assert state(store) == after, kill_at
                assert [len(store.backend.keys(area)) for area in AREAS] == keys_after, "leftovers were collected"
    assert survivors == {"previous", "new"}
