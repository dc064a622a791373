"""Waits for /tmp/go, and then runs one task on an executor with the library that was listed after it."""
import os
import time

from pyspark import SparkContext

context = SparkContext(appName="waits")
import library  # Spark puts it on the path.

while not os.path.exists("/tmp/go"):
    time.sleep(0.5)
print("RESULT", context.applicationId, context.parallelize([21], 1).map(library.double).first())
context.stop()
