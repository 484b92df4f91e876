"""Lets the user edit rules in their own editor."""

import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import click

from lookalike import LookalikeError
from lookalike_services.cli.output import note


def edit_until_accepted[Result](text: str, accept: Callable[[str], Result]) -> Result:
    """A text that is not accepted stays in a file, so that no work is lost."""
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    descriptor, name = tempfile.mkstemp(prefix="lookalike-", suffix=".txt")
    os.close(descriptor)
    (file := Path(name)).write_text(text, "utf-8")
    while True:
        subprocess.run(f"{editor} {shlex.quote(name)}", shell=True)
        edited = file.read_text("utf-8", errors="replace")
        if edited == text or not edited.strip():
            file.unlink()
            note("Nothing was changed.")
            sys.exit(1)
        try:
            result = accept(edited)
        except LookalikeError as error:
            note(f"Error: {error}")
            note(f"Your text is kept in {file}")
            click.confirm("Edit it again?", default=True, abort=True, err=True)
        else:
            file.unlink()
            return result
