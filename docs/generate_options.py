"""Writes options.md from the commands' own --help."""

from pathlib import Path

import click

from mlfit.cli.commands import cli

INTRODUCTION = """# Options

Generated from `--help` by `make docs`. `fit-linear` takes the options of `fit-logistic`, less those about classes.
An option that cannot apply is a usage error, never ignored.
"""


def render() -> str:
    parts = [INTRODUCTION]
    for name in ("fit-logistic", "fit-glm", "predict", "evaluate", "show", "compare"):
        context = click.Context(
            cli.commands[name], info_name=f"mlfit {name}", terminal_width=100, **cli.context_settings
        )
        parts.append(f"## {name}\n\n```text\n{context.get_help()}\n```\n")
    return "\n".join(parts)


if __name__ == "__main__":
    Path(__file__).with_name("options.md").write_text(render(), encoding="utf-8")
