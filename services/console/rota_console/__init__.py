"""The console: server-rendered pages over the gRPC services."""
