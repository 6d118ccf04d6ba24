"""Changing a YAML file, and keeping its comments, quotes and order."""

import io
from pathlib import Path

from etabli.core.errors import EtabliError
from etabli.core.files import write_text


class YamlFile:
    def __init__(self, path: Path) -> None:
        from ruamel.yaml import YAML, YAMLError

        self.path, self.yaml = path, YAML()
        self.yaml.preserve_quotes = True
        try:
            self.content = self.yaml.load(path.read_bytes())
        except YAMLError as error:
            raise EtabliError(f"{path}: this is not valid YAML. {error}") from None

    def save(self) -> None:
        text = io.StringIO()
        self.yaml.dump(self.content, text)
        write_text(self.path, text.getvalue())
