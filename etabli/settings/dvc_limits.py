"""Refusals of valid YAML that DVC would fail on, with an error that names no key."""

import re

import yaml
from yamlcore import CoreLoader

from etabli.core.errors import EtabliError

DATE = re.compile(r"\d{4}-\d\d-\d\d|\d{4}-\d\d?-\d\d?([Tt]|\s+)\d\d?:\d\d:\d\d.*")
TEXT, NUMBERS = "tag:yaml.org,2002:str", ("tag:yaml.org,2002:int", "tag:yaml.org,2002:float")
NOTHING = "tag:yaml.org,2002:null"


def check_for_dvc(content: str | bytes) -> None:
    """Refuse the content of a params.yaml that DVC can't read, and name the key at fault."""
    _check_node(yaml.compose(content, CoreLoader), [])


def _check_node(node: yaml.Node | None, keys: list[str]) -> None:
    """Refuse unquoted dates, keys of mixed types and an empty `deploy`, at or under this node."""
    where = ".".join(keys)
    if isinstance(node, yaml.ScalarNode):
        if where == "deploy" and node.tag == NOTHING:
            raise EtabliError("deploy: DVC can't take this empty. Write deploy: {}, or remove it.")
        if not node.style and DATE.fullmatch(node.value):
            raise EtabliError(f'{where}: DVC takes no dates. Put it in quotes: "{node.value}".')
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _check_node(item, keys)
    elif isinstance(node, yaml.MappingNode):
        non_text_keys = [key for key, _ in node.value if key.tag != TEXT]
        if (
            non_text_keys
            and len({NUMBERS[0] if key.tag in NUMBERS else key.tag for key, _ in node.value}) > 1
        ):
            quoted = ", ".join(f'"{key.value}"' for key in non_text_keys)
            raise EtabliError(
                f"{where}: DVC takes no keys of mixed types. Put these in quotes: {quoted}."
            )
        for key, value in node.value:
            _check_node(key, keys)
            _check_node(value, [*keys, str(key.value)])
