"""Editing a YAML file while keeping its comments, quotes and order."""

import io
from pathlib import Path

from etabli.core.errors import EtabliError
from etabli.core.files import write_text


class YamlFile:
    """A YAML file whose `content` can be edited and saved without losing its formatting."""

    def __init__(self, path: Path) -> None:
        from ruamel.yaml import YAML, YAMLError
        from ruamel.yaml.representer import RoundTripRepresenter, SafeRepresenter

        class Writer(RoundTripRepresenter):
            """A subclass, since changing the base class would affect all its other users."""

        Writer.add_representer(type(None), SafeRepresenter.represent_none)  # write None as null
        self.path, self.yaml = path, YAML()
        self.yaml.Representer = Writer
        self.yaml.preserve_quotes = True
        try:
            self.content = self.yaml.load(path.read_bytes())
        except YAMLError as error:
            raise EtabliError(f"{path}: this is not valid YAML. {error}") from None

    def text(self) -> str:
        """Return the edited content as YAML text."""
        text = io.StringIO()
        self.yaml.dump(self.content, text)
        return text.getvalue()

    def save(self) -> None:
        """Write the edited content back to the file, atomically."""
        write_text(self.path, self.text())
