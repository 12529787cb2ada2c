"""The gateway: Envoy's configuration, its Lua filter and the descriptor set."""
