"""The status page, the webhook receiver, the health check and the metrics."""

from mirrorbot.service.web.server import WebServer

__all__ = ["WebServer"]
