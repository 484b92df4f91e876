"""Starts the `lookalike` command."""

from lookalike_services.runtime.startup import gc_paused


def main() -> None:
    # Imported here, since each spawned worker imports the main script again and needs none of it.
    with gc_paused():
        from lookalike_services.cli import main as command_line

    command_line.main()


if __name__ == "__main__":
    main()
