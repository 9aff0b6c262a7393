import os
from pathlib import Path

import pytest

from jobs.settings.base import SparkSettings


@pytest.fixture(scope="session")
def spark():
    """The one local session; jobs that run inside the test process use it too."""
    from jobs.session import spark_session

    return spark_session(SparkSettings(master="local[2]"))


@pytest.fixture(scope="session")
def shared_data():
    """The folder of third-party data sets."""
    if "YEARMARK_DATA" not in os.environ:
        pytest.skip("YEARMARK_DATA is not set")
    return Path(os.environ["YEARMARK_DATA"])
