"""Against the last release: the herd on both in turn, and migrating its ledger."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from sqlalchemy import MetaData, Table

from benchmarks.board_herd import rota_herd
from benchmarks.meter import median_of, peak_mb
from benchmarks.product import Product, arguments
from benchmarks.scale import multiply
from rota.client import Client
from tests.support.postgres import Postgres
from tests.support.released import installed_release
from tests.support.stack import Stack


def herds(database: str, server: Postgres, size: int, rounds: int) -> None:
    pairs = [
        [rota_herd(database, server, size, released=released) for released in (True, False)]
        for _ in range(rounds)
    ]
    old, new = (median_of(one) for one in zip(*pairs, strict=True))
    print(
        f"  {size:,} due: released {old.fires_per_second:,.0f} fires/s, today "
        f"{new.fires_per_second:,.0f} ({new.fires_per_second / old.fires_per_second:.0%}); "
        f"CPU per fire {old.cpu_ms_per_fire:.3f} and {new.cpu_ms_per_fire:.3f} ms"
    )


def fill_released(folder: Path, url: str | None, server: Postgres, rows: int) -> Product:
    """Copies of one run that an agent finished, spread over a thousand routines' ids."""
    release = installed_release()
    with Stack(folder, url, release.env, rota=release.rota) as stack, Client(stack.url) as client:
        product = Product(stack, server.pid if url else None)
        (agent_id,) = product.agents(1, delivery="pull")
        (routine_id,) = product.create([agent_id], ["0 0 9 1 1 * 2099"])
        client.runs.create(schedule_id=routine_id)
        taken = client.runs.claim(agent_id=agent_id, wait_ms=10_000)
        assert taken is not None
        client.runs.complete(id=taken.run_id, lease_token=taken.lease_token, status="succeeded")
    runs = Table("runs", MetaData(), autoload_with=product.ledger.engines.reader)
    copies = {"id": "'00-' || n", "schedule_id": "'00-' || n % 1000", "due_at": "seed.due_at - n"}
    multiply(product, runs, rows, **copies)
    return product


def migration(database: str, server: Postgres, rows: int) -> None:
    url = server.new_database() if database == "postgresql" else None
    with tempfile.TemporaryDirectory() as folder:
        product = fill_released(Path(folder), url, server, rows)
        storage = {"ROTA_DATA_DIR": str(product.stack.data_dir), "ROTA_DATABASE_URL": url or ""}
        command = [sys.executable, "-m", "rota_schedules", "--migrate"]
        started = time.perf_counter()
        process = subprocess.Popen(command, env=os.environ | storage, stderr=subprocess.PIPE)
        assert process.stderr
        progress, peak = 0, 0.0
        for line in process.stderr:
            if b"migrating_runs" in line:
                progress += 1
                # Not `ru_maxrss`, which starts from the peak of the process that forked it.
                peak = peak_mb(psutil.Process(process.pid))
        seconds = time.perf_counter() - started
        assert process.wait() == 0
        for table in ("runs", "attempts"):
            assert product.select(f"SELECT count(*) FROM {table}")[0][0] == rows + 1
    print(f"  {rows:,} runs migrated in {seconds:.0f} s, {peak:.0f} MB, {progress} progress lines")


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--size", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("--rows", type=int, nargs="*", default=[100_000, 1_000_000])
    options = parser.parse_args()
    with Postgres(fsync=True) as server:
        for database in options.databases:
            print(database)
            if options.rounds:
                herds(database, server, options.size, options.rounds)
            for rows in options.rows:
                migration(database, server, rows)


if __name__ == "__main__":
    main()
