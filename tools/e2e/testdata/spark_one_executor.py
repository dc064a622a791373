"""Asks for one executor whatever the spec says, and ends once /tmp/go exists."""
import os
import time

from pyspark import SparkConf, SparkContext

context = SparkContext(appName="one", conf=SparkConf().set("spark.executor.instances", "1"))
while not os.path.exists("/tmp/go"):
    time.sleep(0.5)
context.stop()
