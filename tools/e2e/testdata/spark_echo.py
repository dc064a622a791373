"""Prints its arguments and one property, after running one task on an executor."""
import json
import sys

from pyspark import SparkContext, TaskContext

context = SparkContext(appName="echo")
partition = context.parallelize([0], 1).map(lambda _: TaskContext.get().partitionId()).first()
seen = {"args": sys.argv[1:], "conf": context.getConf().get("spark.test.text"), "partition": partition}
print("ECHO", json.dumps(seen))
context.stop()
