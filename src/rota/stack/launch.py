"""From settings to a running supervisor."""

import importlib.util
import os
import secrets
import sys
import tempfile
from typing import NoReturn

from rota.settings import Settings
from rota.stack import checks
from rota.stack.plan import PLAN_VARIABLE, Plan, Program

SERVICES = ("schedules", "planning", "inbox", "console")
LOOPBACK_NAMES = "localhost,127.0.0.1,::1"
# A Unix socket's whole path may have about 100 bytes.
LONGEST_SOCKET_PARENT = 60


def launch(settings: Settings) -> NoReturn:
    """Replace this process with the supervisor, which sheds the memory of all imported so far."""
    address = checks.resolve_host(settings.host)
    checks.check_exposure(address, settings)
    checks.check_port(address, settings.port)
    checks.check_storage(settings)
    folder = _private_folder()
    host = _reachable(address)
    plan = Plan(
        programs=_programs(folder, settings.firing_workers),
        folder=folder,
        host=host,
        port=settings.port,
        ready_line=_ready_line(host, settings),
    )
    environment = os.environ | _shared_environment(settings, address, folder)
    environment[PLAN_VARIABLE] = plan.to_json()
    os.execve(sys.executable, [sys.executable, "-m", "rota.stack"], environment)


def _private_folder() -> str:
    fits = len(os.fsencode(tempfile.gettempdir())) <= LONGEST_SOCKET_PARENT
    return tempfile.mkdtemp(prefix="rota-", dir=None if fits else "/tmp")


def _reachable(address: checks.Address) -> str:
    if address.is_unspecified:
        return "127.0.0.1" if address.version == 4 else "::1"
    return str(address)


def _ready_line(host: str, settings: Settings) -> str:
    authority = f"[{host}]" if ":" in host else host
    store = "PostgreSQL" if settings.database_url else str(settings.data_dir)
    return (
        f"Rota is ready at http://{authority}:{settings.port} (data in {store}). Ctrl-C stops it."
    )


def _programs(folder: str, firing_workers: int) -> list[Program]:
    def listener(name: str, module: str) -> Program:
        socket = f"{folder}/{name}.sock"
        stops_first = module in ("rota_firing", "rota_console")
        return Program(name, module, {"ROTA_LISTEN": f"unix:{socket}"}, socket, stops_first)

    programs = [
        *(listener(name, f"rota_{name}") for name in SERVICES),
        *(listener(f"firing-{number + 1}", "rota_firing") for number in range(firing_workers)),
        Program("gateway", "rota_gateway", {}, socket=None, stops_first=True),
    ]
    return [one for one in programs if importlib.util.find_spec(f"{one.module}.__main__")]


def _shared_environment(settings: Settings, address: checks.Address, folder: str) -> dict[str, str]:
    """What the flags and `rota up` decide. Each process reads the other settings for itself."""
    values = {
        "host": str(address),
        "port": str(settings.port),
        "data_dir": str(settings.data_dir),
        "internal_token": ",".join(settings.internal_token) or secrets.token_urlsafe(32),
        **{f"{name}_address": f"unix:{folder}/{name}.sock" for name in SERVICES},
    }
    if settings.config:
        values["config"] = str(settings.config)
    if settings.database_url:
        values["database_url"] = settings.database_url.get_secret_value()
    if settings.keys_path.exists():
        # Otherwise a process that restarted after the file was lost would let everyone in.
        values["auth"] = "keys"
    for name, default in {"log_format": "text", "webhook_hosts": LOOPBACK_NAMES}.items():
        if name not in settings.model_fields_set:
            values[name] = default
    environment = {f"ROTA_{name.upper()}": value for name, value in values.items()}
    # `python -m` would otherwise import from whichever folder the user is in.
    return environment | {"PYTHONSAFEPATH": "1"}
