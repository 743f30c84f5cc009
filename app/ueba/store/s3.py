"""A store in an S3 bucket, or on any server that speaks S3 and honours conditional writes.

The endpoint, region and credentials come from the usual AWS_* variables and files.
"""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property
from http import HTTPStatus
from typing import Any

from ueba.errors import OptionError, StoreError
from ueba.store.backend import Backend

try:
    import botocore.session
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError, ParamValidationError
except ImportError:
    raise StoreError(
        "A store in S3 needs botocore; on Python 3.10 or later, run `pip install '.[s3]'` in a clone."
    ) from None

PARALLEL_REQUESTS = 8
CONFLICT_PAUSES = (0, 0.05, 0.2, 1.0, 3.0)
# Not all servers accept the checksums that botocore adds by default, and manifests carry stronger ones.
_CLIENT_SETTINGS = Config(
    connect_timeout=5,
    retries={"mode": "standard"},
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
)


class S3Backend(Backend):
    def __init__(self, location: str) -> None:
        self._location = location.rstrip("/")
        self._bucket, _, self._root = f"{self._location}/".removeprefix("s3://").partition("/")
        self._refuses_overwrites = False

    def __str__(self) -> str:
        return self._location

    def __reduce__(self) -> tuple[type, tuple[str]]:
        """Another process makes its own client, with its own credentials."""
        return type(self), (self._location,)

    def get(self, key: str) -> bytes | None:
        with self._trying("read", expecting=("NoSuchKey",)):
            return self._client.get_object(**self._object(key))["Body"].read()
        return None

    def put(self, values: Mapping[str, bytes]) -> None:
        self._each("put_object", [{**self._object(key), "Body": value} for key, value in values.items()])

    def create(self, key: str, value: bytes) -> bool:
        if not self._refuses_overwrites:
            # Some servers ignore the condition, and there two writers would overwrite each other unnoticed.
            if self._create(".probe", b"probe") and self._create(".probe", b"probe"):
                raise StoreError(f"The server of {self} ignores conditional writes; upgrade it, or use a folder.")
            self._refuses_overwrites = True
        return self._create(key, value)

    def delete(self, keys: Sequence[str]) -> None:
        self._each("delete_object", [self._object(key) for key in keys])

    def keys(self, prefix: str) -> list[str]:
        with self._trying("read"):
            pages = self._client.get_paginator("list_objects_v2").paginate(
                Bucket=self._bucket, Prefix=self._root + prefix
            )
            return sorted(item["Key"].removeprefix(self._root) for page in pages for item in page.get("Contents", ()))

    @cached_property
    def _client(self) -> Any:
        # Left alone, botocore looks for keys at metadata addresses that nobody configured.
        os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
        session = botocore.session.get_session()
        session.get_component("credential_provider").remove("container-role")
        try:
            return session.create_client("s3", config=_CLIENT_SETTINGS)
        except ValueError:
            raise OptionError("The S3 endpoint is not a URL; correct AWS_ENDPOINT_URL.") from None

    def _object(self, key: str) -> dict[str, Any]:
        return {"Bucket": self._bucket, "Key": self._root + key}

    def _create(self, key: str, value: bytes) -> bool:
        for pause in CONFLICT_PAUSES:
            time.sleep(pause)
            with self._trying("written"):
                try:
                    self._client.put_object(**self._object(key), Body=value, IfNoneMatch="*")
                    return True
                except ClientError as error:
                    status = error.response["ResponseMetadata"]["HTTPStatusCode"]
                    if status == HTTPStatus.PRECONDITION_FAILED:
                        return False
                    if status != HTTPStatus.CONFLICT:  # Another request was at work on the key, which may be free.
                        raise
        raise StoreError(f"The store {self} cannot be written while other requests conflict; run this again.")

    def _each(self, operation: str, requests: list[dict[str, Any]]) -> None:
        with self._trying("written"), ThreadPoolExecutor(PARALLEL_REQUESTS) as pool:
            call = getattr(self._client, operation)
            list((pool.map if len(requests) > 1 else map)(lambda request: call(**request), requests))

    @contextmanager
    def _trying(self, done: str, expecting: tuple[str, ...] = ()) -> Iterator[None]:
        failure = f"The store {self} cannot be {done}"
        try:
            yield
        except ClientError as error:
            code = error.response["Error"].get("Code")
            if code not in expecting:
                raise StoreError(f"{failure} ({code}); check the bucket, the keys and their permissions.") from None
        except NoCredentialsError:
            raise StoreError(f"{failure} without keys; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.") from None
        except ParamValidationError:
            raise OptionError(f"The address {self._location}/ names no bucket; give s3://BUCKET/PREFIX.") from None
        except BotoCoreError as error:
            raise StoreError(f"{failure} ({type(error).__name__}); check the AWS_* settings and the network.") from None
