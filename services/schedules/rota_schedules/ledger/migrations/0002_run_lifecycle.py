"""Queues, inputs, attempts and events.

`runs` is rebuilt, since SQLite can change no constraint in place. Its rows move in batches, so
memory stays bounded and the log shows progress, but in one transaction, so a kill changes nothing.
Four of its columns get new names, which also keeps a replica of format 1 from changing any run.
"""

import time

import sqlalchemy as sa
import structlog
from alembic import op

from rota_common.settings import SettingsError
from rota_common.storage.columns import ID_TYPE

revision = "0002"
down_revision = "0001"

log = structlog.get_logger()

BATCH = 20_000
IN_BATCH = "old_runs.id > :after AND old_runs.id <= :last"
WAIT_FOR_REPLICAS_SECONDS = 90
DEFAULT_TIMEOUT_MS = 600_000

RENAMED = {
    "manual_key": "off_clock_key",
    "carrier": "pushed_by",
    "carried_until": "pushed_until",
    "cost_cents": "cost_micros",
}
MICROS_IN_A_CENT = 10_000
# Ten million million dollars would not fit in micros.
MOST_CENTS = 10**14
CHECKS = {
    "running_has_no_end": "(status = 'running') = (finished_at IS NULL)",
    "phase_fits_status": "(status = 'running') = (phase <> 'finished')",
    "running_has_a_timer": (
        "CASE phase WHEN 'finished' THEN wake_at IS NULL WHEN 'waiting' THEN true"
        " WHEN 'asking' THEN wake_at IS NOT NULL OR slot IS NULL"
        " WHEN 'queued' THEN wake_at IS NOT NULL OR position IS NOT NULL"
        " ELSE wake_at IS NOT NULL END"
    ),
    "in_flight_holds_a_slot": (
        "phase IN ('asking', 'waiting') OR (slot IS NULL) = (phase IN ('queued', 'finished'))"
    ),
}
FINISHED = "finished_at IS NOT NULL"
QUEUED = "phase = 'queued'"
WAITING = "phase = 'waiting' AND slot IS NOT NULL"
WORKING = "phase IN ('working', 'asking') AND slot IS NOT NULL"
ASIDE = "phase IN ('asking', 'waiting') AND slot IS NULL"
# name: (columns, condition)
UNIQUE_INDEXES = {
    "runs_once_per_due_time": ("schedule_id due_at off_clock_key", None),
    "runs_once_per_key": ("dedupe_key schedule_id", "dedupe_key IS NOT NULL"),
    "runs_once_per_agent": (
        "dedupe_key agent_id",
        "dedupe_key IS NOT NULL AND schedule_id IS NULL",
    ),
    "runs_one_per_task": ("task_id", "schedule_id IS NULL AND finished_at IS NULL"),
    "runs_one_per_slot": ("schedule_id slot", "slot IS NOT NULL"),
    "runs_one_coalescing": (
        "schedule_id",
        f"{QUEUED} AND if_busy = 'coalesce' AND dedupe_key IS NULL",
    ),
}
INDEXES = {
    "runs_by_time": ("due_at id", FINISHED),
    "runs_by_workspace": ("workspace_id due_at id", FINISHED),
    "runs_by_agent": ("agent_id due_at id", FINISHED),
    "runs_unsuccessful": ("status due_at id", "status IN ('failed', 'interrupted', 'skipped')"),
    "runs_unscheduled": ("trigger due_at id", f"{FINISHED} AND \"trigger\" != 'schedule'"),
    "runs_queued": ("schedule_id position", QUEUED),
    "runs_queued_by_time": ("due_at id", QUEUED),
    "runs_queued_by_workspace": ("workspace_id due_at id", QUEUED),
    "runs_queued_by_routine": ("schedule_id due_at id", QUEUED),
    "runs_queued_by_agent": ("agent_id due_at id", QUEUED),
    "runs_timed": (
        "wake_at id",
        "phase IN ('queued', 'waiting', 'retrying') AND wake_at IS NOT NULL",
    ),
    "runs_filing": ("target wake_at", "phase = 'filing'"),
    "runs_waiting": ("agent_id precedence fired_at due_at id", WAITING),
    "runs_aside": ("schedule_id phase precedence fired_at due_at id", ASIDE),
    "runs_aside_by_time": ("due_at id", ASIDE),
    "runs_aside_by_workspace": ("workspace_id due_at id", ASIDE),
    "runs_aside_by_routine": ("schedule_id due_at id", ASIDE),
    "runs_aside_by_agent": ("agent_id due_at id", ASIDE),
    "runs_aside_overlapping": ("schedule_id if_busy", ASIDE),
    "runs_long_waiting": ("agent_id pickup_ms", "pickup_ms IS NOT NULL"),
    "runs_working": ("agent_id", WORKING),
    "runs_leased": ("wake_at", WORKING),
    "runs_pushed": ("pushed_until", "pushed_until IS NOT NULL"),
}


def upgrade() -> None:
    if _is_postgres():
        _wait_for_format_1_to_stop()
    _extend_tables()
    _create_run_tables()
    _create_event_tables()
    _rebuild_runs()


def _is_postgres() -> bool:
    return op.get_bind().dialect.name == "postgresql"


def _wait_for_format_1_to_stop() -> None:
    sessions = sa.text(
        "SELECT count(*) FROM pg_stat_activity"
        " WHERE datname = current_database() AND application_name = 'rota_schedules'"
    )
    for waited in range(WAIT_FOR_REPLICAS_SECONDS):
        # A transaction would otherwise see its first answer for good.
        op.execute("SELECT pg_stat_clear_snapshot()")
        if not op.get_bind().execute(sessions).scalar():
            return
        if waited % 10 == 0:
            log.warning("migration_waiting", cause="schedules or firing of format 1 still runs")
        time.sleep(1)
    raise SettingsError(
        "schedules or firing of the last release is still connected to this database, and cannot "
        "work beside this one; stop each of their replicas first"
    )


def _index(name: str, table: str, columns: str, where: str | None, *, unique: bool = False) -> None:
    only = sa.text(where) if where else None
    op.create_index(
        name, table, columns.split(), unique=unique, sqlite_where=only, postgresql_where=only
    )


def _micros(cents: str) -> str:
    capped = f"CASE WHEN {cents} > {MOST_CENTS} THEN {MOST_CENTS} ELSE {cents} END"
    return f"{capped} * {MICROS_IN_A_CENT}"


def _extend_tables() -> None:
    op.add_column("agents", sa.Column("pickup_at", sa.BigInteger()))
    _index("agents_pickup", "agents", "pickup_at", "pickup_at IS NOT NULL")

    for name in ("queued_runs", "aside_runs", "successes_since"):
        op.add_column("routines", sa.Column(name, sa.Integer(), nullable=False, server_default="0"))
    op.add_column("routines", sa.Column("last_failed_at", sa.BigInteger()))
    op.execute("ALTER TABLE routines RENAME COLUMN cost_cents TO cost_micros")
    op.execute(f"UPDATE routines SET cost_micros = {_micros('cost_micros')} WHERE cost_micros > 0")
    # These have had their alert.
    op.execute("UPDATE routines SET last_failed_at = last_run_at WHERE failures > 0")

    op.rename_table("events", "history")
    op.add_column("history", sa.Column("former_cadence", sa.Text()))
    if _is_postgres():
        op.execute("ALTER INDEX events_pk RENAME TO history_pk")

    op.add_column("outages", sa.Column("kind", ID_TYPE, nullable=False, server_default="gap"))
    op.add_column("outages", sa.Column("process", ID_TYPE))
    op.add_column(
        "outages", sa.Column("reported", sa.Boolean(), nullable=False, server_default=sa.true())
    )
    unreported = "NOT reported" if _is_postgres() else "reported = 0"
    _index("outages_unreported", "outages", "started_at", unreported)

    op.add_column("last_pass", sa.Column("rearm_after", ID_TYPE))
    # From firing's last pass, so that the upgrade itself spends no lease.
    op.execute(
        "INSERT INTO last_pass (id, at) SELECT 'schedules', coalesce(max(at), 0) FROM last_pass"
    )


def _create_run_tables() -> None:
    op.create_table(
        "attempts",
        sa.Column("id", ID_TYPE, nullable=False),
        sa.Column("run_id", ID_TYPE, nullable=False),
        sa.Column("attempt", sa.Integer(), nullable=False),
        sa.Column("started_at", sa.BigInteger(), nullable=False),
        sa.Column("finished_at", sa.BigInteger()),
        sa.Column("status", ID_TYPE, nullable=False),
        sa.Column("error", sa.Text()),
        sa.Column("summary", sa.Text()),
        sa.Column("cost_micros", sa.BigInteger()),
        sa.Column("unreported_token", ID_TYPE),
        sa.CheckConstraint("(status = 'running') = (finished_at IS NULL)", name="open_has_no_end"),
        sa.PrimaryKeyConstraint("id", name="attempts_pk"),
    )
    _index("attempts_by_run", "attempts", "run_id", None)
    op.create_table(
        "run_inputs",
        sa.Column("run_id", ID_TYPE, nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("run_id", name="run_inputs_pk"),
    )
    op.create_table(
        "held_alerts",
        sa.Column("id", ID_TYPE, nullable=False),
        sa.Column("agent_id", ID_TYPE, nullable=False),
        sa.Column("posting", sa.Text(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("send_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="held_alerts_pk"),
    )
    _index("held_alerts_due", "held_alerts", "send_at", None)
    _index("held_alerts_by_agent", "held_alerts", "agent_id", None)


def _create_event_tables() -> None:
    op.create_table(
        "event_sets",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("type", ID_TYPE, nullable=False),
        sa.Column("status", ID_TYPE, nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.Column("workspace_id", ID_TYPE, nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("subjects", sa.Text(), nullable=False),
        sa.Column("last_position", sa.BigInteger()),
        sa.PrimaryKeyConstraint("id", name="event_sets_pk"),
    )
    if _is_postgres():
        # Compressing a large set would double the time that it takes to write.
        op.execute("ALTER TABLE event_sets ALTER subjects SET STORAGE EXTERNAL")
    _index("event_sets_unnumbered", "event_sets", "id", "last_position IS NULL")
    numbered = "last_position IS NOT NULL"
    _index("event_sets_in_order", "event_sets", "last_position", numbered, unique=True)
    op.create_table(
        "event_counter",
        sa.Column("id", ID_TYPE, nullable=False),
        sa.Column("last_position", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="event_counter_pk"),
    )
    op.execute("INSERT INTO event_counter (id, last_position) VALUES ('events', 0)")


def _rebuild_runs() -> None:
    connection = op.get_bind()
    old = sa.Table("runs", sa.MetaData(), autoload_with=connection)
    if _is_postgres():
        op.execute("ALTER INDEX runs_pk RENAME TO old_runs_pk")
    else:
        # Some builds zero each freed page, and keep its contents in memory meanwhile.
        erasing = connection.exec_driver_sql("PRAGMA secure_delete").scalar()
        op.execute("PRAGMA secure_delete = OFF")
    for index in old.indexes:
        op.drop_index(str(index.name))
    op.rename_table("runs", "old_runs")
    _create_runs(old)
    _move_runs([column.name for column in old.columns])
    op.drop_table("old_runs")
    if _is_postgres():
        op.execute("ANALYZE runs, attempts")
    else:
        op.execute(f"PRAGMA secure_delete = {erasing}")


def _create_runs(old: sa.Table) -> None:
    kept = (
        sa.Column(
            RENAMED.get(column.name, column.name),
            column.type,
            nullable=column.nullable or column.name == "schedule_id",
        )
        for column in old.columns
    )
    op.create_table(
        "runs",
        *kept,
        sa.Column("if_busy", ID_TYPE),
        sa.Column("dedupe_key", ID_TYPE),
        sa.Column("has_input", sa.Boolean(), nullable=False),
        sa.Column("position", sa.BigInteger()),
        sa.Column("slot", sa.Integer()),
        sa.Column("schedule_key", ID_TYPE),
        sa.Column("pickup_ms", sa.BigInteger()),
        sa.Column("excused_until", sa.BigInteger()),
        sa.Column("produced", sa.Text()),
        sa.Column("has_output", sa.Boolean()),
        sa.Column("parent_run_id", ID_TYPE),
        sa.Column("depth", sa.Integer()),
        sa.Column("precedence", sa.Integer(), nullable=False, server_default="1"),
        sa.Column("releases", sa.Integer()),
        sa.Column("deferrals", sa.Integer()),
        sa.Column("deferred_ms", sa.BigInteger()),
        sa.Column("question_revision", sa.Integer()),
        sa.Column("asked_at", sa.BigInteger()),
        *(sa.CheckConstraint(rule, name=name) for name, rule in CHECKS.items()),
        sa.PrimaryKeyConstraint("id", name="runs_pk"),
    )
    # Before the rows: building an index afterwards would sort them all in memory.
    for name, (columns, where) in (UNIQUE_INDEXES | INDEXES).items():
        _index(name, "runs", columns, where, unique=name in UNIQUE_INDEXES)
    if _is_postgres():
        # A fire gives each entry of these a second version, which would split a full page.
        for name in ("runs_pk", "runs_once_per_due_time"):
            op.execute(f"ALTER INDEX {name} SET (fillfactor = 45)")


def _move_runs(columns: list[str]) -> None:
    connection = op.get_bind()
    total = connection.execute(sa.text("SELECT count(*) FROM old_runs")).scalar_one()
    batch_end = sa.text(
        "SELECT max(id) FROM"
        f" (SELECT id FROM old_runs WHERE id > :after ORDER BY id LIMIT {BATCH}) AS batch"
    )
    statements = [_copy_runs(columns), _copy_attempts()]
    if not _is_postgres():
        # The new rows then reuse the pages, and the file does not double.
        statements.append(f"DELETE FROM old_runs WHERE {IN_BATCH}")
    after, moved = "", 0
    while (last := connection.execute(batch_end, {"after": after}).scalar()) is not None:
        for statement in statements:
            connection.execute(sa.text(statement), {"after": after, "last": last})
        after, moved = last, min(total, moved + BATCH)
        log.info("migrating_runs", done=moved, of=total)


def _copy_runs(columns: list[str]) -> str:
    into = ", ".join(f'"{RENAMED.get(name, name)}"' for name in columns)
    values = ", ".join(
        _micros(name) if name == "cost_cents" else f'old_runs."{name}"' for name in columns
    )
    return (
        f"INSERT INTO runs ({into}, has_input, slot, schedule_key)"
        f" SELECT {values}, false, CASE WHEN status = 'running' THEN 0 END,"
        ' (SELECT "key" FROM routines WHERE routines.id = old_runs.schedule_id)'
        f" FROM old_runs WHERE {IN_BATCH}"
    )


def _copy_attempts() -> str:
    """Format 1 kept only a run's last attempt, and its start only as the time of its timeout."""
    if _is_postgres():
        timeout = "CAST(CAST(policy AS json) ->> 'timeout_ms' AS bigint)"
    else:
        timeout = "json_extract(policy, '$.timeout_ms')"
    return (
        "INSERT INTO attempts"
        " (id, run_id, attempt, started_at, finished_at, status, error, cost_micros)"
        f" SELECT id || ':' || attempt, id, attempt, timeout_at - coalesce({timeout},"
        f" {DEFAULT_TIMEOUT_MS}), finished_at, status, CASE WHEN status = 'failed' THEN error END,"
        f" CASE WHEN attempt = 1 THEN {_micros('cost_cents')} END"
        f" FROM old_runs WHERE {IN_BATCH} AND timeout_at IS NOT NULL"
        " AND (phase = 'working' OR status IN ('succeeded', 'failed'))"
    )
