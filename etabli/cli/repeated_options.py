"""A refusal of options that are given twice, of which the parser would silently keep the last."""

from collections import Counter
from typing import Any

from typer.core import TyperCommand


class EachOptionOnce(TyperCommand):
    """A command that refuses to take a single-valued option more than once."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Parse the arguments, and fail if an option that takes one value is repeated."""
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(given).items():
            if count > 1 and not option.multiple and not getattr(option, "is_flag", False):
                ctx.fail(f"{option.opts[-1]} is given {count} times, and takes one value.")
        return super().parse_args(ctx, args)
