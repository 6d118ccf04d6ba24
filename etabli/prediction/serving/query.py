"""Reading the query parameters of a request."""

from collections.abc import Collection, Mapping
from typing import Any

from pydantic import TypeAdapter, ValidationError

from etabli.prediction.serving.contract import PARAMETERS
from etabli.prediction.serving.refusals import RequestError

READERS: dict[str, TypeAdapter[Any]] = {
    "number": TypeAdapter(float),
    "integer": TypeAdapter(int),
    "boolean": TypeAdapter(bool),
    "string": TypeAdapter(str),
}


def parse_query(given: Mapping[str, str], allowed: Collection[str]) -> dict[str, Any]:
    """Return the parameters with their types. One that this model does not take is refused."""
    if not given.keys() <= set(allowed):
        names = ", ".join(allowed) or "none"
        raise RequestError(f"The query has an unknown parameter. This model takes: {names}.")
    parameters = {}
    for name, text in given.items():
        type_ = PARAMETERS[name][0]["type"]
        try:
            parameters[name] = READERS[type_].validate_python(text)
        except ValidationError:
            raise RequestError(f"{name} must be of the type {type_}.") from None
    return parameters
