import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def corpus():
    if not os.environ.get("VECRAGA_CORPUS"):
        pytest.skip("VECRAGA_CORPUS is not set")
    return Path(os.environ["VECRAGA_CORPUS"])
