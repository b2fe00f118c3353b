"""Gives Click the table of options. Values pass through as typed, for the Python interface to read."""

import glob
import os
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import click
from click.shell_completion import CompletionItem

from mlfit.options import values
from mlfit.options.table import COMMANDS, Option
from mlfit.settings import flag

_EVERYDAY = "Everyday options"
_FILE = click.Path(readable=False)  # for shell completion; the readers say what is wrong with a path


class _Option(click.Option):
    def __init__(self, group: str, option: Option) -> None:
        self.group, self._read = group, option.read
        names = [
            "--header/--no-header" if option.name == "header" else flag(option.name),
            *filter(None, [option.short]),
        ]
        kind: dict[str, Any] = {"is_flag": True} if option.metavar is None else {"metavar": option.metavar}
        if option.read in (values.path, values.table):
            kind["type"] = _FILE
        super().__init__([*names, f"{option.name}_"], help=option.help, multiple=option.repeats, default=None, **kind)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        choices = self._read.choices if isinstance(self._read, values.OneOf) else ()
        found = [CompletionItem(choice) for choice in choices if choice.startswith(incomplete)]
        return found or super().shell_complete(ctx, incomplete)


class Command(click.Command):
    """`arguments` name files, and the last may be several. `own` are the options that only the command line has.
    `everyday` names those that --help lists first, in order."""

    def __init__(self, name: str, arguments: Sequence[str], own: Sequence[Option], everyday: str, **more: Any) -> None:
        self._files = arguments[-1]
        usual = COMMANDS[name] | {"Output": [*COMMANDS[name].get("Output", []), *own]}
        rest = {option.name: (group, option) for group, options in usual.items() for option in options}
        first = [(_EVERYDAY, rest.pop(keyword)[1]) for keyword in everyday.split()]
        more["params"] = [
            *(
                click.Argument([it], nargs=-1 if it == arguments[-1] else 1, required=True, type=_FILE)
                for it in arguments
            ),
            *(_Option(group, option) for group, option in [*first, *rest.values()]),
        ]
        super().__init__(name, **more)

    def invoke(self, ctx: click.Context) -> Any:
        """Only the options that were given reach the command, by their keywords."""
        is_given = click.core.ParameterSource.COMMANDLINE
        given = {name: value for name, value in ctx.params.items() if ctx.get_parameter_source(name) == is_given}
        given[self._files] = expand_wildcards(given[self._files])
        assert self.callback is not None
        return self.callback(**{name.removesuffix("_"): value for name, value in given.items()})

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        groups: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                groups.setdefault(getattr(parameter, "group", _EVERYDAY), []).append(record)
        for group, records in groups.items():
            with formatter.section(group):
                formatter.write_dl(records, col_max=24)


def expand_wildcards(paths: Iterable[str]) -> tuple[str, ...]:
    """`~`, `*` and `?`, on Windows, whose shells leave that to each program. A pattern that matches nothing is kept,
    so that the error can name it."""
    if sys.platform != "win32":
        return tuple(paths)
    return tuple(match for path in paths for match in _matches(os.path.expanduser(path)))


def _matches(pattern: str) -> list[str]:
    # To Windows a bracket is an ordinary character, as in `data[1].csv`.
    return sorted(glob.glob(pattern.replace("[", "[[]"), recursive=True)) or [pattern]
