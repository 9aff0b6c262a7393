import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def spark():
    """The one local session; jobs that run inside the test process use it too."""
    from jobs.spark.session import spark_session

    return spark_session("local[2]")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of third-party data sets."""
    if "YEARMARK_DATA" not in os.environ:
        pytest.skip("YEARMARK_DATA is not set")
    return Path(os.environ["YEARMARK_DATA"])


@pytest.fixture(scope="session")
def hadoop_mounts(spark, tmp_path_factory):
    spark.sparkContext._jsc.hadoopConfiguration().set(
        "fs.viewfs.mounttable.test.link./tmp", tmp_path_factory.getbasetemp().as_uri()
    )
    return "viewfs://test/tmp"


@pytest.fixture
def hadoop_root(hadoop_mounts, tmp_path):
    """`tmp_path` as a path that only Hadoop's file system layer can open."""
    return f"{hadoop_mounts}/{tmp_path.name}"


@pytest.fixture(scope="session")
def sample_model(tmp_path_factory):
    """A small Dutch tagger, trained on the bundled sample."""
    from jobs.commands.train import job as train
    from jobs.commands.train.settings import TrainSettings

    sample, out = Path(train.__file__).parents[2] / "sample" / "nl", tmp_path_factory.mktemp("sample") / "model"
    files = {"train": str(sample / "train.jsonl"), "dev": str(sample / "dev.jsonl")}
    train.run(TrainSettings(**files, language="nl", preset="crf", encoder="none", out=str(out)))
    return out
