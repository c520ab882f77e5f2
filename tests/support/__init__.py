import os

import pytest


def unavailable(reason):
    """Skips a test whose component cannot be had. CI must have them all."""
    if os.environ.get("CI"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)
