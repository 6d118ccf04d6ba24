"""Running the manual's examples. `python -m tests.docs.examples [PAGE...]` rewrites their output.

The `sh` and `python` blocks of a page are run in order, in one empty folder. A `text` block that
directly follows one holds what it printed. A comment on the line above a block changes that:
`<!-- not run -->` is for a command that needs the reader's own files or servers, and
`<!-- file: NAME -->` saves the block under that name.
"""

import re
import shlex
import sys
import tempfile
from pathlib import Path

from tests.events import order_log
from tests.support import AUTHOR, REPOSITORY, command

DOCS = REPOSITORY / "docs"
PAGES = [DOCS / "tutorial.md", *sorted((DOCS / "guides").glob("*.md"))]
BLOCK = re.compile(
    r"(?:<!-- (?P<note>[^\n]*) -->\n)?```(?P<language>sh|python)\n(?P<code>.*?)```\n"
    r"(?:\n```text\n(?P<output>.*?)```\n)?",
    re.DOTALL,
)


def write_shop(folder):
    """Write the files that guides/decision.md and guides/events.md describe."""
    customers, orders = order_log(900, days=396)
    (folder / "new").mkdir()
    for place in (folder, folder / "new"):
        customers.to_csv(place / "customers.csv", index=False)
    orders[orders.ordered_at < "2024-12-31"].to_csv(folder / "orders.csv", index=False)
    orders.to_csv(folder / "new/orders.csv", index=False, sep=";", decimal=",")


def run_page(page, folder):
    """Run a page's examples. Return each block with its standard output, and all other output."""
    blocks = [
        block for block in BLOCK.finditer(page.read_text("utf-8")) if block["note"] != "not run"
    ]
    (home := folder / "home").mkdir()
    if page.name in ("decision.md", "events.md"):
        write_shop(home)
    script = []
    for number, block in enumerate(blocks):
        code = block["code"]
        if block["language"] == "python":
            name = (block["note"] or "").removeprefix("file: ")
            code = f"{f'cat > {name}' if name else 'python -'} <<'END'\n{code}END\n"
        script.append(f"{{\n{code}}} > {shlex.quote(str(folder / f'{number}.txt'))}\n")
    log = command("bash", "-e", "-c", "".join(script), cwd=home, COLUMNS="88", **AUTHOR)
    outputs = [(folder / f"{number}.txt").read_text("utf-8") for number in range(len(blocks))]
    shown = [text.replace(str(home), "…").strip("\n") + "\n" for text in outputs]
    return list(zip(blocks, shown, strict=True)), log


def rewrite_outputs(page):
    with tempfile.TemporaryDirectory() as folder:
        results, _ = run_page(page, Path(folder).resolve())
    text = page.read_text("utf-8")
    for block, output in reversed(results):
        if block["output"] is not None:
            text = text[: block.start("output")] + output + text[block.end("output") :]
    page.write_text(text, "utf-8")


if __name__ == "__main__":
    for given in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
        rewrite_outputs(given)
