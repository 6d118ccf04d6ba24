"""Left to itself, the parser keeps the last of an option that is given twice, without a word."""

from collections import Counter
from typing import Any

from typer.core import TyperCommand


class EachOptionOnce(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(given).items():
            if count > 1 and not option.multiple and not getattr(option, "is_flag", False):
                ctx.fail(f"{option.opts[-1]} is given {count} times, and takes one value.")
        return super().parse_args(ctx, args)
