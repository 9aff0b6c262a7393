"""HDFS, YARN and S3 on loopback. Each can go away and come back with its data."""

import json
import os
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pyarrow.fs
import pyspark
from py4j.java_gateway import JavaGateway

from jobs.spark.jvm import FLAGS
from tests.platforms.components import HADOOP, jars, program
from tests.standalone import LOOPBACK, as_options, free_port, kill_tree

SECRET = "a-key-that-only-these-tests-know"
_MINI_CLUSTER_NEEDS = (
    "org.bouncycastle:bcpkix-jdk18on:1.78.1",
    "org.junit.jupiter:junit-jupiter-api:5.13.3",
    "org.mockito:mockito-core:4.11.0",
    "org.slf4j:slf4j-reload4j:1.7.36",
)
_HDFS = {
    "dfs.replication": "1",
    "dfs.namenode.safemode.extension": "0",
    "dfs.heartbeat.interval": "1",
    "dfs.client.block.write.locateFollowingBlock.initial.delay.ms": "5",  # Else closing a file takes 0.4 s.
    "dfs.client.block.write.locateFollowingBlock.retries": "14",
    "dfs.datanode.hostname": "127.0.0.1",
}
_YARN = {
    "yarn.resourcemanager.bind-host": "127.0.0.1",
    "yarn.nodemanager.bind-host": "127.0.0.1",
    "yarn.nodemanager.hostname": "127.0.0.1",
    "yarn.nodemanager.disk-health-checker.enable": "false",
    "yarn.nodemanager.pmem-check-enabled": "false",
    "yarn.nodemanager.vmem-check-enabled": "false",
    "yarn.minicluster.yarn.nodemanager.resource.memory-mb": "16384",
    "yarn.scheduler.capacity.maximum-am-resource-percent": "1",
    "yarn.scheduler.capacity.root.queues": "default",
    "yarn.scheduler.capacity.root.default.capacity": "100",
}


class Hadoop:
    """Hadoop's own mini clusters in one JVM. `options` are for spark-submit.sh."""

    def __init__(self, folder, jvm):
        self._folder, self._jvm, self._hadoop = folder, jvm, jvm.org.apache.hadoop
        self._configuration = self._hadoop.yarn.conf.YarnConfiguration()
        for key, value in (_HDFS | _YARN | {"hdfs.minidfs.basedir": str(folder / "hdfs")}).items():
            self._configuration.set(key, value)
        self._hdfs = self._hadoop.hdfs.MiniDFSCluster.Builder(self._configuration).build()
        self.root = self._hdfs.getFileSystem().getUri().toString()
        self.properties, self.options = {}, as_options(LOOPBACK)

    def start_yarn(self):
        """Return the variables that lead to it."""
        yarn = self._hadoop.yarn.server.MiniYARNCluster("yarn", 1, 1, 1)
        yarn.init(self._configuration)
        yarn.start()
        (self._folder / "conf").mkdir()
        yarn.getConfig().unset("net.topology.node.switch.mapping.impl")  # A class that only the mini cluster has.
        for name in ("core-site.xml", "yarn-site.xml"):
            file = self._jvm.java.io.FileWriter(str(self._folder / "conf" / name))
            yarn.getConfig().writeXml(file)
            file.close()
        return {"HADOOP_CONF_DIR": str(self._folder / "conf")}

    def upload(self, local, path):
        self._hdfs.getFileSystem().copyFromLocalFile(self._path(local.as_uri()), self._path(path))

    def download(self, path, local):
        self._hdfs.getFileSystem().copyToLocalFile(False, self._path(path), self._path(local.as_uri()), True)

    def forbid(self, path):
        """Make a file unreadable to all but the user who started HDFS."""
        self._hdfs.getFileSystem().setPermission(self._path(path), self._hadoop.fs.permission.FsPermission("000"))

    def damage(self, size):
        """Change the middle byte of the one block of this size."""
        (block,) = (path for path in self._folder.rglob("blk_*") if path.stat().st_size == size)
        content = bytearray(block.read_bytes())
        content[size // 2] ^= 1
        block.write_bytes(content)

    @contextmanager
    def away(self):
        self._hdfs.shutdownNameNode(0)
        yield
        self._hdfs.restartNameNode(0, True, self._jvm_strings())

    def _jvm_strings(self):
        return self._jvm.java.lang.reflect.Array.newInstance(self._jvm.java.lang.Class.forName("java.lang.String"), 0)

    def _path(self, path):
        return self._hadoop.fs.Path(path)


@contextmanager
def hadoop(folder):
    class_path = jars(f"org.apache.hadoop:hadoop-client-minicluster:{HADOOP}", *_MINI_CLUSTER_NEEDS)
    folder.mkdir(parents=True, exist_ok=True)
    options = [*FLAGS.split(), "-Xmx1g", "--add-opens=java.base/java.lang=ALL-UNNAMED", f"-Djava.io.tmpdir={folder}"]
    with (folder / "hadoop.log").open("w") as log:
        gateway = JavaGateway.launch_gateway(
            jarpath=_py4j_jar(),
            classpath=os.pathsep.join(class_path),
            javaopts=options,
            cwd=folder,
            die_on_exit=True,
            enable_auth=True,
            redirect_stdout=log,
            redirect_stderr=log,
        )
        try:
            yield Hadoop(folder, gateway.jvm)
        finally:
            gateway.close()
            kill_tree(gateway.java_process)


def _py4j_jar():
    return str(next(Path(pyspark.__file__).parent.glob("jars/py4j-*.jar")))


class S3:
    """SeaweedFS with one bucket and one key."""

    root = "s3a://archive"

    def __init__(self, folder):
        self._folder, self._process = folder, None
        self._ports = {
            f"{part}.port{kind}": free_port() for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
        }
        endpoint = f"127.0.0.1:{self._ports['s3.port']}"
        self._files = pyarrow.fs.S3FileSystem(
            access_key="tests",
            secret_key=SECRET,
            endpoint_override=endpoint,
            scheme="http",
            region="us-east-1",
            allow_bucket_creation=True,
        )
        s3a = {
            "endpoint": f"http://{endpoint}",
            "endpoint.region": "us-east-1",
            "path.style.access": "true",
            "aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
            "access.key": "tests",
            "secret.key": SECRET,
        }
        self.properties = {f"spark.hadoop.fs.s3a.{key}": value for key, value in s3a.items()}
        connector = os.pathsep.join(jars(f"org.apache.hadoop:hadoop-aws:{HADOOP}"))
        class_paths = {f"spark.{role}.extraClassPath": connector for role in ("driver", "executor")}
        self.options = as_options(LOOPBACK | self.properties | class_paths)

    def start(self):
        user = {"name": "tests", "credentials": [{"accessKey": "tests", "secretKey": SECRET}], "actions": ["Admin"]}
        (self._folder / "s3.json").write_text(json.dumps({"identities": [user]}))
        command = [program("weed"), "server", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"]
        command += [
            f"-dir={self._folder}",
            "-volume.max=100",
            "-master.volumeSizeLimitMB=256",
            "-volume.minFreeSpace=0",
        ]
        command += ["-s3", "-s3.config=s3.json", "-s3.port.iceberg=0"]
        command += [f"-{name}={port}" for name, port in self._ports.items()]
        with (self._folder / "weed.log").open("a") as log:
            self._process = subprocess.Popen(command, cwd=self._folder, stdout=log, stderr=log)
        deadline = time.monotonic() + 120
        while True:
            with suppress(OSError):
                self._files.create_dir("archive")
                return self._files.open_output_stream("archive/ready").close()
            assert self._process.poll() is None and time.monotonic() < deadline, (self._folder / "weed.log").read_text()
            time.sleep(0.2)

    def stop(self):
        kill_tree(self._process)

    def upload(self, local, path):
        pyarrow.fs.copy_files(str(local), path.removeprefix("s3a://"), destination_filesystem=self._files)

    def download(self, path, local):
        source = path.removeprefix("s3a://")
        for file in self._files.get_file_info(pyarrow.fs.FileSelector(source, recursive=True)):
            if file.is_file:
                target = local / file.path.removeprefix(f"{source}/")
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(self._files.open_input_stream(file.path).read())

    @contextmanager
    def away(self):
        self.stop()
        yield
        self.start()


@contextmanager
def s3(folder):
    program("weed")
    folder.mkdir(parents=True, exist_ok=True)
    server = S3(folder)
    try:
        server.start()
        yield server
    finally:
        server.stop()
