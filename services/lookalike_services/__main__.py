"""Starts the `lookalike` command."""

import gc


def main() -> None:
    # What imports create lives until exit, so collecting it, now or then, only costs time.
    gc.disable()
    # Imported here, since each spawned worker imports the main script again and needs none of it.
    from lookalike_services.cli import main as command_line

    gc.freeze()
    gc.enable()
    command_line.main()


if __name__ == "__main__":
    main()
