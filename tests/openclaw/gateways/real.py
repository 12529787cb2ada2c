"""The real OpenClaw Gateway on loopback, with everything that reaches outwards switched off."""

import json
import os
import signal
import subprocess

from tests.openclaw.gateways.operator import TOKEN
from tests.support.postgres import free_port

SWITCHES = {
    "TZ": "UTC",
    "DO_NOT_TRACK": "1",
    "OPENCLAW_NO_AUTO_UPDATE": "1",
    "OPENCLAW_OFFLINE": "1",
    "OPENCLAW_DISABLE_BONJOUR": "1",
    "OPENCLAW_SKIP_CHANNELS": "1",
    "OPENCLAW_NO_RESPAWN": "1",
    "OPENCLAW_EXEC_SHELL_SNAPSHOT": "0",
}


def configuration(port, model_url):
    provider = {
        "baseUrl": model_url,
        "apiKey": "unused",
        "api": "openai-completions",
        "models": [{"id": "m1", "name": "m1"}],
    }
    return {
        "gateway": {
            "mode": "local",
            "bind": "loopback",
            "port": port,
            "auth": {"mode": "token", "token": TOKEN},
            # A client is remote when the tests' network says so.
            "trustedProxies": [RealGateway.trusted_proxy],
            "tailscale": {"mode": "off"},
            "controlUi": {"enabled": False},
        },
        "update": {"checkOnStart": False},
        "telemetry": {"enabled": False},
        "discovery": {"mdns": {"mode": "off"}},
        "plugins": {"enabled": False},
        "browser": {"enabled": False},
        "tools": {"profile": "minimal"},
        "logging": {"file": "~/gateway.log"},
        "skills": {"workshop": {"autonomous": {"mode": "off"}}},
        "agents": {
            "defaults": {
                "model": {"primary": "mock/m1"},
                "skipBootstrap": True,
                "heartbeat": {"every": "0m"},
            },
            "entries": {"main": {"default": True}, "ada": {"name": "Ada"}},
        },
        "models": {
            "mode": "replace",
            "catalogRefresh": {"enabled": False},
            "providers": {"mock": provider},
        },
    }


class RealGateway:
    """`installation` is the folder that .ci/install-openclaw prints."""

    trusted_proxy = "127.0.0.2"

    def __init__(self, installation, folder, model):
        self.port = free_port()
        self._installation = installation
        self._folder = folder
        (folder / "state").mkdir()
        settings = configuration(self.port, model.url)
        (folder / "state" / "openclaw.json").write_text(json.dumps(settings))

    def start(self):
        programs = self._installation / "node" / "bin"
        script = self._installation / "node_modules" / "openclaw" / "openclaw.mjs"
        places = {
            "PATH": f"{programs}{os.pathsep}{os.defpath}",
            "HOME": str(self._folder),
            "OPENCLAW_STATE_DIR": str(self._folder / "state"),
        }
        with (self._folder / "output.log").open("a") as log:
            self._process = subprocess.Popen(
                [programs / "node", script, "gateway", "run"],
                cwd=self._folder,
                env=SWITCHES | places,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def kill(self):
        os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
