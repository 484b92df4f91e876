"""A progress bar, with the rate and the time left."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from lookalike.files import Progress, no_progress


@contextmanager
def progress_bar(doing: str) -> Iterator[Progress]:
    """Shown only on a terminal."""
    if not sys.stderr.isatty():
        yield no_progress
        return
    from rich import progress as rich
    from rich.console import Console

    columns = doing, rich.BarColumn(), rich.MofNCompleteColumn(), "{task.fields[rate]}"
    with rich.Progress(
        *columns, rich.TimeRemainingColumn(), console=Console(stderr=True), transient=True
    ) as bar:
        task = bar.add_task("", total=None, rate="")

        def show(done: int, total: int) -> None:
            speed = bar.tasks[0].speed
            bar.update(task, completed=done, total=total, rate=f"{speed:,.0f}/s" if speed else "")

        yield show
