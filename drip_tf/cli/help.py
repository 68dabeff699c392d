"""The pages of `--help`: an owner's first options first, then a section for each kind of data."""

from typing import Any

from typer.core import TyperCommand, TyperGroup

_FIRST_SECTION = "Options"
_WIDEST_FLAG = 28  # characters; the text of a longer one starts on the next line


class HelpCommand(TyperCommand):
    """Shows what to type and what it means, without Python's types."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        required = [_as_typed(parameter) for parameter in self.params if parameter.required]
        return [*required, "[OPTIONS]"]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.params:
            entry = _as_typed(parameter, every_flag=True), getattr(parameter, "help", "")
            sections.setdefault(_section_of(parameter), []).append(entry)
        for title, entries in sections.items():
            with formatter.section(title):
                formatter.write_dl(entries, col_max=_WIDEST_FLAG)


class HelpGroup(TyperGroup):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        self.format_commands(ctx, formatter)
        with formatter.section(_FIRST_SECTION):
            formatter.write_dl(
                [
                    ("--version", "Print the version."),
                    ("-h, --help", "Show this page, or after a command its own."),
                ]
            )


def _section_of(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        return "Arguments"
    return parameter.rich_help_panel or _FIRST_SECTION


def _as_typed(parameter: Any, *, every_flag: bool = False) -> str:
    if parameter.param_type_name == "argument":
        return parameter.metavar
    flags = sorted(parameter.opts, key=len)
    typed = ", ".join(flags) if every_flag else flags[0]
    return typed if parameter.is_flag else f"{typed} {parameter.metavar}"
