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
    scheme: str
    user: str | None
    password: str | None
    rest: str  # the host, the path and the options


def _parts(url: str) -> _Parts:
    scheme, _, rest = url.partition("://")
    credentials = match[1] if (match := CREDENTIALS.match(rest)) else None
    if credentials is None and "@" in rest and not _has_valid_port(url):
        credentials = rest.rpartition("@")[0]
    if credentials is None:
        return _Parts(scheme, None, None, rest)
    parsed = urlsplit(f"//{quote(credentials, safe=':', errors='replace')}@host")
    user, password = unquote(parsed.username or ""), parsed.password and unquote(parsed.password)
    rest = rest[len(credentials) + 1 :]
    # On the web, a token often stands in the place of the user's name.
    if scheme.lower().rpartition("+")[2] in WEB_SCHEMES:
        return _Parts(scheme, None, unquote(parsed.netloc.removesuffix("@host")), rest)
    return _Parts(scheme, user, password, rest)


def _has_valid_port(url: str) -> bool:
    with suppress(ValueError):
        return urlsplit(url).port != -1
    return False


def without_secrets(url: str, mask: str = "") -> str:
    """Return the URL with its password, token and secret options removed, or replaced by `mask`."""
    if "://" not in url:
        return url
    scheme, user, password, rest = _parts(url)
    credentials = ":".join(filter(None, [user, mask if password else ""]))
    public = SECRET_OPTION.sub(rf"\1\2={mask}" if mask else "", rest)
    if "?" in rest and "?" not in public:  # the first option was removed
        public = public.replace("&", "?", 1)
    return f"{scheme}://{credentials}{'@' if credentials else ''}{public}"


def secrets_in(url: str) -> list[str]:
    """List the secrets of a URL, as they are written and as they are meant."""
    if "://" not in url:
        return []
    parts = _parts(url)
    found = [parts.password, *(option[3] for option in SECRET_OPTION.finditer(parts.rest))]
    return [form for secret in found if secret for form in (secret, unquote(secret))]


def masked(text: str, url: str = "") -> str:
    """Hide the secrets of every URL in a message, and those of `url` wherever they stand."""
    for secret in secrets_in(url):
        text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", MASK, text)
    if "://" not in text:
        return text
    return URL_IN_TEXT.sub(lambda found: without_secrets(found[0], MASK), text)
