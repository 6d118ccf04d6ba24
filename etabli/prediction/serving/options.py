"""The options of a server, and the check of its address."""

import ipaddress
from dataclasses import dataclass
from pathlib import Path

from etabli.core.errors import EtabliError

TOKEN_VARIABLE = "ETABLI_TOKEN"
MOST_EXPLAINED_ROWS = 100  # reasons take far longer than predictions, and other requests wait
HELP = {
    "port": "The port to listen on.",
    "host": f"The address to listen on. Any but loopback needs {TOKEN_VARIABLE}.",
    "strict": "Refuse a row that would get a warning.",
    "request_log": "Append the rows that were answered to this .jsonl file.",
    "max_rows": "The most rows in one request.",
    "max_mb": "The largest body of a request, in megabytes.",
}


@dataclass(frozen=True)
class Options:
    """Where a server listens, what it refuses, and whether it keeps the rows that it is sent."""

    port: int = 8000
    host: str = "127.0.0.1"
    strict: bool = False
    request_log: Path | None = None
    max_rows: int = 10_000
    max_mb: float = 10

    def check(self, token: str | None) -> None:
        """Refuse options that are invalid, or that would let other machines in without a token."""
        if not token and not is_loopback(self.host):
            raise EtabliError(
                f"--host {self.host} lets other machines in. Set the environment variable "
                f"{TOKEN_VARIABLE} to a long random secret, which each request must then send."
            )
        if not 0 < self.port < 2**16:
            raise EtabliError(f"--port: give a number from 1 to 65535, not {self.port}.")
        if self.max_rows < 1 or not self.max_mb > 0:
            raise EtabliError("--max-rows and --max-mb must be above 0.")
        if self.request_log and self.request_log.suffix.lower() != ".jsonl":
            raise EtabliError("--request-log: give a file whose name ends in .jsonl.")


def is_loopback(host: str) -> bool:
    """Return whether a host's name or address can only mean this machine."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
