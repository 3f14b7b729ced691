"""Gives each request its own idempotency key, so that it gets past the stored replies."""

import re
import uuid

import requests
import schemathesis

KEY = "Idempotency-Key"


def with_fresh_key(request: requests.PreparedRequest) -> requests.PreparedRequest:
    """A key that is missing or wrong on purpose stays as it is."""
    key = request.headers.get(KEY)
    if isinstance(key, str) and re.fullmatch(r"[!#-~]{1,255}", key):
        request.headers[KEY] = str(uuid.uuid4())
    return request


@schemathesis.hook
def before_call(context: object, case: object, kwargs: dict[str, object]) -> None:
    """A change to the case itself would have it judged anew, as one without a token."""
    kwargs["auth"] = with_fresh_key
