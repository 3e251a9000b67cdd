"""The command ``crnsim kinds``: the catalogue on a terminal, or as the manual's reference."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from crnsim import options, own_code

if TYPE_CHECKING:
    from crnsim.catalogue import Family
    from crnsim.sim.fields import Parameter

_HEADINGS = "Parameter", "Default", "Unit", "Allowed", "Meaning"
_PREFACE = """\
# Reference

Every kind, with its parameters. `crnsim kinds --markdown` writes this page from the code, and
`crnsim kinds NAME` shows one part of it. [Scenarios](scenarios.md) says how to use them.
"""


def command(
    name: Annotated[
        str | None, typer.Argument(help="A family such as fusion, a kind such as svm_ds, or all.")
    ] = None,
    markdown: Annotated[
        bool, typer.Option("--markdown", help="Print Markdown, with every parameter.")
    ] = False,
    code: options.Code = None,
) -> None:
    """List the kinds of model, or their parameters, units and defaults."""
    from crnsim import catalogue

    own_code.load(code)
    found = catalogue.find(None if name == "all" else name)
    if markdown:
        print("\n".join(_page(found)), end="")
    elif name is None:
        _show_families(found)
    else:
        _show_kinds(found)


def _sections(family: "Family", kinds: list[str]) -> Iterator[tuple[str, str, list["Parameter"]]]:
    """Yield each kind with its purpose and parameters. Those that several share come first."""
    from crnsim.sim.fields import parameters, purpose

    shared = family.shared() if len(kinds) > 1 else []
    if shared:
        yield "", "Every kind takes these, unless it lists them again.", shared
    for kind in kinds:
        model = family.models()[kind]
        about = f"`{model.__name__}`: {purpose(model)}" if kind else purpose(model)
        if knows := getattr(model, "knows", ()):
            about += f" It is told: {', '.join(knows)}."
        yield kind, about, [each for each in parameters(model) if each not in shared]


def _page(found: list[tuple["Family", list[str]]]) -> Iterator[str]:
    yield _PREFACE
    yield ", ".join(f"[{family.name}](#{family.name})" for family, _ in found) + "\n"
    for family, kinds in found:
        yield f"## {family.name}\n\nGiven as `{family.place}`; in Python, `{family.python}`.\n"
        for kind, about, listed in _sections(family, kinds):
            yield f"### `{kind}`\n\n{about}\n" if kind else f"{about}\n"
            if listed:
                yield f"| {' | '.join(_HEADINGS)} |\n{'|---' * len(_HEADINGS)}|"
                for name, default, *others in listed:
                    cells = f"`{name}`", f"`{default}`", *others
                    yield "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"
                yield ""


def _show_families(found: list[tuple["Family", list[str]]]) -> None:
    from rich.console import Console
    from rich.table import Table

    from crnsim.sim.fields import purpose

    table = Table("Family", "Kinds", box=None, pad_edge=False)
    for family, kinds in found:
        table.add_row(family.name, ", ".join(kinds) or f"(one table) {purpose(family.base)}")
    Console(markup=False, highlight=False).print(table)
    print("\nFor parameters, units and defaults: crnsim kinds FAMILY, KIND or all")


def _show_kinds(found: list[tuple["Family", list[str]]]) -> None:
    from rich.console import Console
    from rich.padding import Padding

    console = Console(markup=False, highlight=False)

    def say(text: str, indent: int, style: str = "") -> None:
        console.print(Padding(text, (0, 0, 0, indent), expand=False), style=style)

    for family, kinds in found:
        say(f"{family.name}: given as {family.place}; in Python, {family.python}", 0, "bold")
        for kind, about, listed in _sections(family, kinds):
            console.print()
            if kind:
                say(f'kind = "{kind}"', 2, "bold")
            say(about.replace("`", ""), 2)
            for name, default, unit, allowed, meaning in listed:
                notes = "; ".join(filter(None, (unit, allowed)))
                say(f"{name} = {default}" + f"  ({notes})" * bool(notes), 4, "cyan")
                say(meaning, 8)
        console.print()
