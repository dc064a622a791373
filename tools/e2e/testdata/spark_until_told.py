"""Runs a task on an executor, waits until /tmp/done exists, and runs another."""
import os
import time

from pyspark import SparkContext

context = SparkContext(appName="waiting")
print("FIRST", context.parallelize([1, 2], 1).sum(), flush=True)
while not os.path.exists("/tmp/done"):
    time.sleep(0.5)
print("SECOND", context.parallelize([3, 4], 1).sum(), flush=True)
context.stop()
