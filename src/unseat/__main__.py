"""Where the `unseat` command and `python -m unseat` start."""

import gc
import signal


def main() -> None:
    # Nothing needs stopping while the commands load, so Ctrl-C may end the process on the spot.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # By default the collector takes a tenth of a short command, mostly while it imports.
    gc.set_threshold(10_000)
    from unseat.cli.main import main as run

    run()


if __name__ == "__main__":
    main()
