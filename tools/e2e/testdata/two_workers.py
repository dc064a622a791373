"""Prints the hosts of two tasks that must run at once, and so need two workers."""

import json
import socket
import time

import ray


@ray.remote(num_cpus=0)
class Barrier:
    def __init__(self):
        self.hosts = set()

    def arrive(self, host):
        self.hosts.add(host)
        return len(self.hosts)


@ray.remote(num_cpus=1)
def meet(barrier):
    while ray.get(barrier.arrive.remote(socket.gethostname())) < 2:
        time.sleep(0.5)
    return socket.gethostname()


ray.init(address="auto", logging_level="ERROR", log_to_driver=False)
barrier = Barrier.options(resources={"node:__internal_head__": 0.01}).remote()
print(json.dumps(ray.get([meet.remote(barrier) for _ in range(2)])))
