"""Adds one to a detached actor's count, making the actor if there is none, and prints it."""

import ray


@ray.remote(num_cpus=1)
class Counter:
    def __init__(self):
        self.count = 0

    def add(self):
        self.count += 1
        return self.count


ray.init(address="auto", namespace="e2e", logging_level="ERROR", log_to_driver=False)
counter = Counter.options(name="counter", lifetime="detached", get_if_exists=True).remote()
print(ray.get(counter.add.remote()))
