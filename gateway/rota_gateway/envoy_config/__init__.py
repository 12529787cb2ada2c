"""Envoy's configuration, the same under `rota up` and in the official image."""
