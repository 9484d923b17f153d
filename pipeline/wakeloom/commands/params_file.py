"""Write params.yaml with every key, and each key's meaning beside it."""

import json
from collections.abc import Iterator

from pydantic import BaseModel

COMMENT_COLUMN = 32


def _lines(section: BaseModel, indent: str) -> Iterator[str]:
    values = section.model_dump(mode="json")
    for name, field in type(section).model_fields.items():
        value = getattr(section, name)
        if isinstance(value, BaseModel):
            yield from [] if indent else [""]
            yield f"{indent}{name}:"
            yield from _lines(value, indent + "  ")
        elif value and isinstance(value, list) and isinstance(value[0], BaseModel):
            yield from ["", f"{indent}{name}:"]
            for item in value:
                first, *rest = _lines(item, indent + "    ")
                yield from [f"{indent}  - {first.lstrip()}", *rest]
        else:
            setting = f"{indent}{name}: {json.dumps(values[name], ensure_ascii=False)}"  # JSON is valid YAML
            yield f"{setting:{COMMENT_COLUMN}}  # {field.description}"


def params_yaml(params: BaseModel) -> str:
    return "\n".join(_lines(params, "")) + "\n"
