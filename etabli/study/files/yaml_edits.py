"""Changing a YAML file, and keeping its comments, quotes and order."""

import io
from pathlib import Path

from etabli.core.errors import EtabliError
from etabli.core.files import write_text


class YamlFile:
    def __init__(self, path: Path) -> None:
        from ruamel.yaml import YAML, YAMLError
        from ruamel.yaml.representer import RoundTripRepresenter, SafeRepresenter

        class Writer(RoundTripRepresenter):
            """Its own class, since what is added to one holds for every other user of it."""

        Writer.add_representer(type(None), SafeRepresenter.represent_none)  # null, and not a blank
        self.path, self.yaml = path, YAML()
        self.yaml.Representer = Writer
        self.yaml.preserve_quotes = True
        try:
            self.content = self.yaml.load(path.read_bytes())
        except YAMLError as error:
            raise EtabliError(f"{path}: this is not valid YAML. {error}") from None

    def text(self) -> str:
        text = io.StringIO()
        self.yaml.dump(self.content, text)
        return text.getvalue()

    def save(self) -> None:
        write_text(self.path, self.text())
