"""Write docs/commands.md from the commands' own help."""

from pathlib import Path

from typer.main import get_command

from stancekit.cli.main import app


def reference():
    group, parts = (
        get_command(app),
        ["# Commands\n\n`python scripts/write_reference.py` writes this page.\n"],
    )
    for name, command in group.commands.items():
        with command.context_class(
            command, info_name=f"stancekit {name}", terminal_width=100
        ) as context:
            parts.append(f"## {name}\n\n```text\n{command.get_help(context)}\n```\n")
    return "\n".join(parts)


if __name__ == "__main__":
    (Path(__file__).parents[1] / "docs/commands.md").write_text(reference(), "utf-8")
