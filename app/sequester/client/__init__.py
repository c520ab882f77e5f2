"""The Python client. Answers are the API's JSON, and a refusal raises `Refusal` with the server's message."""

from sequester.client.api import Client, Place

__all__ = ["Client", "Place"]
