"""What follows from listening on loopback, or beyond it."""

from ipaddress import ip_address

from rota.settings import Settings, SettingsError

DEFAULT_RATE_LIMIT = 1_000


def on_loopback(settings: Settings) -> bool:
    try:
        return settings.host == "localhost" or ip_address(settings.host.strip("[]")).is_loopback
    except ValueError:
        raise SettingsError("ROTA_HOST: it must be an IP address or localhost") from None


def refuse_open_door(settings: Settings) -> None:
    if not on_loopback(settings) and settings.auth == "auto" and not settings.keys_path.exists():
        raise SettingsError(
            f"Listening on {settings.host} needs keys: run `rota keys create NAME`, "
            "or set ROTA_AUTH=none if the network is private"
        )


def rate_limit(settings: Settings) -> int:
    """Requests a second for each client; 0 is no limit."""
    if settings.rate_limit is not None:
        return settings.rate_limit
    return 0 if on_loopback(settings) else DEFAULT_RATE_LIMIT
