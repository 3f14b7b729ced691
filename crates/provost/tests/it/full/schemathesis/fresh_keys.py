"""Gives each request its own idempotency key, so that it gets past the stored replies."""

import re
import uuid

import schemathesis

KEY = "Idempotency-Key"


@schemathesis.hook
def before_call(context: object, case: schemathesis.Case, kwargs: object) -> None:
    """A key that is missing or wrong on purpose stays as it is."""
    key = (case.headers or {}).get(KEY)
    if isinstance(key, str) and re.fullmatch(r"[!#-~]{1,255}", key):
        case.headers[KEY] = str(uuid.uuid4())
