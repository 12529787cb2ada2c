"""Other schedulers, each run in a process of its own by `benchmarks.herd`."""
