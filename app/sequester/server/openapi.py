"""The OpenAPI schema, with the one error shape where FastAPI would describe its own."""

from typing import Any

from fastapi import FastAPI

ERROR = {
    "title": "Error",
    "type": "object",
    "required": ["error"],
    "properties": {
        "error": {
            "type": "object",
            "required": ["status", "message"],
            "properties": {"status": {"type": "integer"}, "message": {"type": "string"}},
        }
    },
}
REFUSAL = {
    "description": "What is wrong, and what to do",
    "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}},
}


def install(app: FastAPI) -> None:
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        schema = generate()
        named = schema["components"]["schemas"]
        if "Error" not in named:
            named["Error"] = ERROR
            del named["HTTPValidationError"], named["ValidationError"]
            for operation in (each for path in schema["paths"].values() for each in path.values()):
                operation["responses"].pop("422", None)
                operation["responses"]["default"] = REFUSAL
        return schema

    app.openapi = openapi  # type: ignore[method-assign]
