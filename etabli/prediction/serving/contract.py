"""The OpenAPI document of a served model."""

from typing import Any

from etabli.estimators.recommenders.base import MOST_ITEMS
from etabli.prediction.explaining.reasons import MOST_REASONS
from etabli.prediction.serving.columns import describe_row, list_series_columns
from etabli.prediction.serving.options import MOST_EXPLAINED_ROWS, Options
from etabli.prediction.stored_model import StoredModel

Schema = dict[str, Any]
TEXT, TEXTS = {"type": "string"}, {"type": "array", "items": {"type": "string"}}
NUMBER, SCALAR = {"type": ["number", "null"]}, {"type": ["string", "number", "boolean", "null"]}
LEVEL = {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1}
# The query parameters, each with its schema, its meaning, and the operation that it needs.
PARAMETERS: dict[str, tuple[Schema, str, tuple[str, ...]]] = {
    "interval": (LEVEL, "The level of a prediction interval.", ("interval", "forecast")),
    "reasons": (
        {"type": "integer", "minimum": 0, "maximum": MOST_REASONS},
        f"How many reasons to give for each row. It takes up to {MOST_EXPLAINED_ROWS} rows.",
        ("explain",),
    ),
    "towards": (TEXT, "The class that the reasons speak for.", ("explain",)),
    "at": (TEXT, "For a log of events, the time to predict from.", ("data.events",)),
    "n": (
        {"type": "integer", "minimum": 1, "maximum": MOST_ITEMS},
        "How many items to list for each user.",
        ("recommend",),
    ),
    "horizon": ({"type": "integer", "minimum": 1}, "The steps to forecast.", ("forecast",)),
    "quantiles": (TEXT, "The quantiles to add, such as 0.5,0.95.", ("forecast",)),
    "cumulative": ({"type": "boolean"}, "Whether to give running totals.", ("forecast",)),
}
REFUSALS = {
    "401": "The token is missing or wrong.",
    "403": "The request names another host, and the server has no token.",
    "413": "The request is over a limit.",
    "415": "The body is neither JSON nor CSV.",
    "422": "A row can't be predicted soundly, or the request is malformed.",
}


def name_route(stored: StoredModel) -> str:
    """Return the path that the model answers at."""
    return "/" + next(filter(stored.plan.supports, ("forecast", "recommend", "predict")))


def list_parameters(stored: StoredModel) -> list[str]:
    """List the query parameters that the model takes."""
    plan = stored.plan
    return [
        name
        for name, (_, _, needs) in PARAMETERS.items()
        if any(map(plan.supports, needs)) and (name != "at" or plan.table.details.get("events"))
    ]


def _object(required: dict[str, Any], **optional: Any) -> Schema:
    """Return the schema of an object with these properties."""
    return {"type": "object", "properties": required | optional, "required": list(required)}


def _refer(name: str) -> Schema:
    """Return a reference to one of the document's named schemas."""
    return {"$ref": f"#/components/schemas/{name}"}


def _respond(description: str, name: str) -> Schema:
    """Return the description of a JSON response."""
    return {"description": description, "content": {"application/json": {"schema": _refer(name)}}}


def _describe_request(stored: StoredModel, options: Options) -> dict[str, Schema]:
    """Return the schemas of a row and of the JSON body."""
    plan = stored.plan
    rows = {"type": "array", "items": _refer("Row"), "minItems": 1, "maxItems": options.max_rows}
    if plan.supports("forecast"):
        row = describe_row(stored, list_series_columns(stored), [])
        body = _object({}, rows=rows, history=rows, future=rows)
    elif plan.supports("recommend"):
        row = describe_row(stored, plan.carried_columns, plan.features[:1])
        body = _object({"rows": rows}) | {"examples": [{"rows": row["examples"]}]}
    else:
        ids = [name for name in plan.ids if name in plan.table.columns]
        row = describe_row(stored, list(dict.fromkeys([*ids, *plan.inputs])), plan.inputs)
        pairs = {"type": "array", "items": {"type": "array", "items": SCALAR}}
        body = _object({"rows": rows}, **({"edges": pairs} if plan.table.network else {}))
        body["examples"] = [{"rows": row["examples"]}]
    return {"Row": row, "Request": body | {"additionalProperties": False}}


def _describe_responses(stored: StoredModel) -> dict[str, Schema]:
    """Return the schemas of the answer, of the errors and of the server's health."""
    plan = stored.plan
    columns: Schema = {"prediction": SCALAR}
    if plan.supports("recommend"):
        columns = {"rank": {"type": "integer"}, "score": NUMBER, "method": TEXT}
    if plan.task == "classification" and not plan.has_several_targets:
        columns |= {f"probability_{label}": NUMBER for label in plan.target.classes}
    prediction = _object({"warnings": TEXTS}, **columns) | {"additionalProperties": SCALAR}
    model = _object({"name": TEXT, "version": TEXT})
    predictions = {"type": "array", "items": prediction}
    places = {"row": {"type": ["integer", "null"]}, "column": {"type": ["string", "null"]}}
    status = {"enum": ["ok", "degraded"]}
    return {
        "Answer": _object({"model": model, "predictions": predictions}, notes=TEXTS),
        "Errors": _object(
            {"errors": {"type": "array", "items": _object(places | {"message": TEXT})}}
        ),
        "Health": _object({"status": status, "model": model, "registry": TEXT}),
    }


def describe_api(stored: StoredModel, options: Options, has_token: bool) -> Schema:
    """Return the OpenAPI document of a server of this model."""
    refusals = {status: _respond(meaning, "Errors") for status, meaning in REFUSALS.items()}
    bodies = {"application/json": {"schema": _refer("Request")}, "text/csv": {"schema": TEXT}}
    answer = {
        "operationId": name_route(stored)[1:],
        "parameters": [
            {"name": name, "in": "query", "schema": schema, "description": meaning}
            for name, (schema, meaning, _) in PARAMETERS.items()
            if name in list_parameters(stored)
        ],
        "requestBody": {"required": not stored.plan.supports("forecast"), "content": bodies},
        "responses": {"200": _respond("The predictions.", "Answer")} | refusals,
    }
    health = {"200": _respond("The model in use.", "Health")}
    health |= {status: refusals[status] for status in ("401", "403")}
    limits = f"A request may have {options.max_rows:,} rows and {options.max_mb:g} MB."
    return {
        "openapi": "3.1.0",
        "info": {"title": stored.name, "version": stored.version, "description": limits},
        "paths": {
            name_route(stored): {"post": answer},
            "/health": {"get": {"operationId": "health", "responses": health}},
        },
        "components": {
            "schemas": _describe_request(stored, options) | _describe_responses(stored),
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
        "security": [{"token": []}] if has_token else [],
    }
