"""The process: how it starts, the one error handler, and the exit status.

Imports wait inside the functions, since Ctrl-C during one up here would end in a traceback.
"""

import os
import sys

_SIGNALLED, _SIGINT = 128, 2  # a shell's status for a command that a signal ended is 128 plus its number


def run(arguments: list[str] | None = None) -> int:
    import click

    from mlfit.cli.commands import cli
    from mlfit.errors import MlfitError

    try:
        # Click would expand a wildcard in any argument, such as --na *. Commands expand only their files.
        return cli.main(arguments, prog_name="mlfit", standalone_mode=False, windows_expand_args=False) or 0
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except MlfitError as error:
        return _complain(str(error), error.exit_status)
    except MemoryError:
        return _complain("Out of memory. Give --memory a size below what is free, or use fewer features.", 1)
    except (click.Abort, KeyboardInterrupt):
        return _SIGNALLED + _SIGINT
    except OSError as error:
        return _complain(f"{error.filename or 'Input or output failed'}: {error.strerror or error}.", 1)


def _complain(message: str, status: int) -> int:
    from mlfit.report.safety import printable

    print(f"mlfit: {printable(message)}", file=sys.stderr)
    return status


def main() -> None:
    try:
        status = _run_until_stopped()
    except KeyboardInterrupt:
        status = _SIGNALLED + _SIGINT
    if "distributed" in sys.modules:
        sys.exit(status)  # its exit handlers have processes and folders to clear away
    os._exit(status)  # freeing gigabytes one array at a time would only keep the user waiting


def _run_until_stopped() -> int:
    from mlfit.cli.signals import StopSignals

    signals = StopSignals()
    try:
        signals.catch()
        status = _run_as_process()
    except BaseException:
        if signals.received is None:
            raise
        status = 1
    finally:
        signals.release()
    return _SIGNALLED + signals.received if status and signals.received else status


def _run_as_process() -> int:
    from mlfit.cli.streams import flush_streams, prepare_streams
    from mlfit.cli.tuning import tune_process

    tune_process()
    prepare_streams()
    try:
        return run()
    except SystemExit as exit:
        return exit.code if isinstance(exit.code, int) else 1
    finally:
        flush_streams()
