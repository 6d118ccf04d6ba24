"""The installed versions of Établi and of the libraries that it requires."""

import re
from importlib import metadata
from importlib.util import find_spec

DISTRIBUTION = "etabli"
EXTRAS = ("transformers",)


def installed_versions() -> dict[str, str]:
    required = [one for one in metadata.requires(DISTRIBUTION) or [] if "extra ==" not in one]
    names = [DISTRIBUTION, *sorted(re.split(r"[^\w.-]", one)[0] for one in required)]
    names += [name for name in EXTRAS if find_spec(name)]
    # A local part, such as torch's +cpu, names a build that no index has under that name.
    return {name: metadata.version(name).partition("+")[0] for name in names}
