import pytest

from tests.platforms import servers


@pytest.fixture(scope="module")
def hdfs(tmp_path_factory):
    with servers.hadoop(tmp_path_factory.mktemp("hadoop")) as server:
        yield server


@pytest.fixture(scope="module")
def yarn(hdfs):
    """The variables that lead spark-submit to YARN."""
    return hdfs.start_yarn()


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    with servers.s3(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture(params=["hdfs", "s3"])
def server(request):
    return request.getfixturevalue(request.param)
