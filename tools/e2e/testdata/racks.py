"""Prints each worker's rack as Ray knows it, and where a task for each rack runs."""

import json
import socket

import ray


@ray.remote
def hostname():
    return socket.gethostname()


ray.init(address="auto", logging_level="ERROR", log_to_driver=False)
racks = {
    node["NodeManagerHostname"]: node["Labels"]["rack"]
    for node in ray.nodes()
    if node["Alive"] and "rack" in node["Labels"]
}
ran_on = {
    rack: sorted(set(ray.get([hostname.options(label_selector={"rack": rack}).remote() for _ in range(5)])))
    for rack in racks.values()
}
print(json.dumps({"racks": racks, "ranOn": ran_on}))
