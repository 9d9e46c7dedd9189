"""The `kartta` command. Nothing is imported before `main` runs, so that an early Ctrl-C is quiet too."""


def main(arguments: list[str] | None = None) -> None:
    """Run a command, and exit with 0 (done), 1 (bad data), 2 (bad usage) or 130 (interrupted)."""
    try:
        from kartta.cli.loading import loading

        with loading():
            from kartta.cli.commands import run

        run(arguments)
    except KeyboardInterrupt:
        raise SystemExit(130) from None
