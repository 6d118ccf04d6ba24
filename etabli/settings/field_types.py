"""The types of value that several settings share, with the checks that pydantic runs on them."""

import re
from pathlib import PurePosixPath
from typing import Annotated, Any, get_args

from pydantic import AfterValidator, BeforeValidator, Field

from etabli.core.errors import choices
from etabli.core.finding_kinds import BLOCKING, FindingKind
from etabli.core.urls import secrets_in
from etabli.settings.criteria import Criterion


def _as_text(value: Any) -> Any:
    """Turn a number or a boolean into text, since YAML reads a class such as 1 or true as one."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else value


def as_list(value: Any) -> Any:
    """Wrap a single value in a list, and turn None into an empty list. A dict is left as it is."""
    return [] if value is None else value if isinstance(value, list | dict) else [value]


def require_under_raw(path: str) -> str:
    """Return the path, or raise ValueError if it leads outside data/raw/."""
    parts = PurePosixPath(path).parts
    if parts[:2] != ("data", "raw") or ".." in parts:
        raise ValueError(
            f"{path!r} is outside data/raw/, where DVC would not see it change. "
            "Copy the file there and write data/raw/ before its name"
        )
    return path


def check_criterion(text: str) -> str:
    """Return the text, or raise ValueError if it is not a condition such as `f1 >= 0.85`."""
    Criterion.parse(text)
    return text


def normalise_finding(text: str) -> str:
    """Return a finding's name as KIND or KIND:COLUMN, or raise ValueError for an unknown kind."""
    kind, colon, column = (part.strip() for part in text.partition(":"))
    if kind not in get_args(FindingKind):
        raise ValueError(f"{kind!r} is no kind of finding. {choices(kind, BLOCKING).rstrip('.')}")
    return kind + colon + column


def _check_import_path(path: str) -> str:
    """Return the path, or raise ValueError if it is not a dotted Python name."""
    if "." not in path or not all(part.isidentifier() for part in path.split(".")):
        raise ValueError(
            f"{path!r} is no import path. For add_ratios in custom/features.py, "
            "write custom.features.add_ratios"
        )
    return path


def without_secret(advice: str) -> AfterValidator:
    """Return a validator that refuses a URL with a password or a token, and gives this advice."""

    def check(url: str) -> str:
        if secrets_in(url):
            raise ValueError(f"this file is committed, so leave the password out. {advice}")
        return url

    return AfterValidator(check)


def _check_span(span: str) -> str:
    """Return the text, or raise ValueError if it is not a length of time such as `60 days`."""
    if not (match := SPAN.fullmatch(span)) or not int(match[1]):
        raise ValueError(
            f"{span!r} is no length of time. Write a whole number of minutes, hours, days, weeks, "
            "months or years, such as 60 days"
        )
    return span


SPAN = re.compile(r"(\d{1,6}) ?(minute|hour|day|week|month|quarter|year)s?", re.IGNORECASE)
Span = Annotated[str, BeforeValidator(_as_text), AfterValidator(_check_span)]
ImportPath = Annotated[str, AfterValidator(_check_import_path)]
Text = Annotated[str, BeforeValidator(_as_text)]
Texts = Annotated[list[Text], BeforeValidator(as_list)]
Sql = Annotated[str, BeforeValidator(_as_text), Field(min_length=1)]
RawPath = Annotated[str, AfterValidator(require_under_raw)]
Count = Annotated[int, Field(ge=1)]
Amount = Annotated[float, Field(allow_inf_nan=False)]
