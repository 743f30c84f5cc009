"""What the S3 backend refuses. The contract suite runs it against a real server."""

import pytest

from tests.store.loopback import LoopbackServer
from ueba.errors import OptionError, StoreError
from ueba.store.locations import open_store


class Answering(LoopbackServer):
    def __init__(self, status, body=b""):
        super().__init__()
        self.reply, self.targets = (status, body, {}), []

    def answer(self, method, target, headers, body):
        self.targets.append(target)
        return self.reply


class Contended(LoopbackServer):
    """Answers the next `conflicts` conditional writes as S3 does while another request is at work on the key."""

    def __init__(self):
        super().__init__()
        self.objects, self.conflicts = {}, 0

    def answer(self, method, target, headers, body):
        if self.conflicts:
            self.conflicts -= 1
            return 409, b"<Error><Code>ConditionalRequestConflict</Code></Error>", {}
        if target in self.objects:
            return 412, b"<Error><Code>PreconditionFailed</Code></Error>", {}
        self.objects[target] = body
        return 200, b"", {}


def test_a_conflict_is_tried_again_and_never_taken_for_an_existing_key(aws, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: None)
    with Contended() as server:
        aws(server.address)
        records = open_store("s3://bucket").records("outbox")
        assert records.insert("first", {})
        server.conflicts = 2
        assert records.insert("second", {})
        server.conflicts = 2
        assert not records.insert("second", {})
        server.conflicts = 100
        with pytest.raises(StoreError, match="run this again"):
            records.insert("third", {})


def test_a_server_that_ignores_conditions_is_refused(aws):
    with Answering(200) as server, pytest.raises(StoreError, match="ignores conditional writes"):
        aws(server.address)
        open_store("s3://bucket/site").records("feedback").insert("key", {})
    assert set(server.targets) == {"/bucket/site/.probe"}


def test_a_missing_bucket_is_not_mistaken_for_an_empty_one(aws):
    with Answering(404, b"<Error><Code>NoSuchBucket</Code></Error>") as server:
        aws(server.address)
        with pytest.raises(StoreError, match="NoSuchBucket"):
            open_store("s3://bucket").records("feedback").get("key")
        with pytest.raises(OptionError, match="no bucket"):
            open_store("s3://").models()


def test_without_keys_no_metadata_service_is_asked(aws, monkeypatch):
    with Answering(404) as server:
        aws(server.address)
        # Both metadata addresses lead to the double, so even a failure of this test stays on loopback.
        monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", server.address)
        monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", server.address)
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_EC2_METADATA_DISABLED"):
            monkeypatch.delenv(name)
        with pytest.raises(StoreError, match="AWS_ACCESS_KEY_ID"):
            open_store("s3://bucket").models()
    assert server.targets == []
