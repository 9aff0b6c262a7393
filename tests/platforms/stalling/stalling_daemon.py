"""Spark's daemon of Python workers, in which the first attempt of the first annotating task all but hangs."""

import time

from pyspark import TaskContext, daemon

from elcore.udf import ShippedModel

_load = ShippedModel.load


def load(self, *arguments):
    task = TaskContext.get()
    if task.partitionId() == task.attemptNumber() == 0:
        time.sleep(300)
    return _load(self, *arguments)


ShippedModel.load = load
daemon.manager()
