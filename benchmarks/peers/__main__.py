"""Run one peer's herd in this process, and print the result as JSON."""

import dataclasses
import importlib
import json
import sys

peer, url, size, postgres_pid = sys.argv[1:]
module = importlib.import_module(f"benchmarks.peers.{peer}_herd")
print(json.dumps(dataclasses.asdict(module.fire_herd(url, int(size), int(postgres_pid) or None))))
