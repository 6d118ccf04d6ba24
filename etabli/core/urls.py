"""Keeping the secrets in a URL out of files and messages. Every URL goes through this module."""

import re
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

MASK = "***"
SECRET_NAME = r"pass|pwd|token|secret|key|credential|odbc_connect|signature|(?<![\w-])sig(?==)"
SECRET_OPTION = re.compile(rf"([?&;])([\w.-]*(?:{SECRET_NAME})[\w.-]*)=([^&;]*)", re.IGNORECASE)
# People leave "/", "#" and "@" unescaped in a password, and database drivers accept that.
CREDENTIALS = re.compile(r"([^/?:]*:(?:(?!\?\w+=).)*|[^/?]*)@", re.DOTALL)
URL_IN_TEXT = re.compile(r"[A-Za-z][\w+.-]{0,40}://\S+")
WEB_SCHEMES = ("http", "https", "ws", "wss")


class _Parts(NamedTuple):
    """The parts of a URL, with its credentials separated from the rest."""

    scheme: str
    user: str | None
    password: str | None
    rest: str  # the host, the path and the options


def _split_url(url: str) -> _Parts:
    """Split a URL into its parts, even if its password holds unescaped special characters."""
    scheme, _, rest = url.partition("://")
    credentials = match[1] if (match := CREDENTIALS.match(rest)) else None
    if credentials is None and "@" in rest and not _has_valid_port(url):
        credentials = rest.rpartition("@")[0]
    if credentials is None:
        return _Parts(scheme, None, None, rest)
    parsed = urlsplit(f"//{quote(credentials, safe=':', errors='replace')}@host")
    user, password = unquote(parsed.username or ""), parsed.password and unquote(parsed.password)
    rest = rest[len(credentials) + 1 :]
    # In a web URL the user name is often a token, so it is treated as a secret too.
    if scheme.lower().rpartition("+")[2] in WEB_SCHEMES:
        return _Parts(scheme, None, unquote(parsed.netloc.removesuffix("@host")), rest)
    return _Parts(scheme, user, password, rest)


def _has_valid_port(url: str) -> bool:
    """Return whether the URL parses, with either no port or a valid port number."""
    with suppress(ValueError):
        return urlsplit(url).port != -1
    return False


def without_secrets(url: str, mask: str = "") -> str:
    """Return the URL with its password, token and secret options removed, or replaced by `mask`."""
    if "://" not in url:
        return url
    scheme, user, password, rest = _split_url(url)
    credentials = ":".join(filter(None, [user, mask if password else ""]))
    public = SECRET_OPTION.sub(rf"\1\2={mask}" if mask else "", rest)
    if "?" in rest and "?" not in public:  # the first option was removed
        public = public.replace("&", "?", 1)
    return f"{scheme}://{credentials}{'@' if credentials else ''}{public}"


def secrets_in(url: str) -> list[str]:
    """Return the passwords and tokens in a URL, both as written and percent-decoded."""
    if "://" not in url:
        return []
    parts = _split_url(url)
    secrets = [parts.password, *(option[3] for option in SECRET_OPTION.finditer(parts.rest))]
    return [form for secret in secrets if secret for form in (secret, unquote(secret))]


def mask_secrets(text: str, url: str = "") -> str:
    """Hide the secrets of every URL in a text, and those of `url` wherever they appear in it."""
    for secret in secrets_in(url):
        text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", MASK, text)
    if "://" not in text:
        return text
    return URL_IN_TEXT.sub(lambda match: without_secrets(match[0], MASK), text)
