"""Prints the hosts of two actors that each hold a CPU, and so need two workers."""

import json
import socket

import ray


# Tasks would not do: one that waits for the other lends it its CPU.
@ray.remote(num_cpus=1)
class Host:
    def name(self):
        return socket.gethostname()


ray.init(address="auto", logging_level="ERROR", log_to_driver=False)
hosts = [Host.remote() for _ in range(2)]
print(json.dumps(ray.get([host.name.remote() for host in hosts])))
