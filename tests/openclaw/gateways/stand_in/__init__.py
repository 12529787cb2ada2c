"""A quick stand-in for the OpenClaw Gateway. CI runs the same tests on the real one."""

from tests.openclaw.gateways.stand_in.server import StandInGateway

__all__ = ["StandInGateway"]
