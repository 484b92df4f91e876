from contextlib import contextmanager

import pytest

from lookalike import LookalikeError


@contextmanager
def refused(reason, words=""):
    """Expects a failure with this reason, whose message has these words."""
    with pytest.raises(LookalikeError) as caught:
        yield
    assert caught.value.reason == reason, caught.value
    assert words in caught.value.message
