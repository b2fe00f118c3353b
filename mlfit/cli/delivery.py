"""Sends a result where the output options say. Each form of report is imported only if it is asked for."""

import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from mlfit.fitting.result import Comparison, Run
from mlfit.report.safety import printable

_NOT_CONVERGED = 3
_ABOUT_FAILURE = ("separation", "diverged", "stalled", "max-iter")


def deliver(result: Run | Comparison, options: Mapping[str, Any]) -> int:
    """Returns the exit status."""
    runs, model_file = [result] if isinstance(result, Run) else result.finished, options.get("save")
    if options["trace"]:
        from mlfit.report.csv_file import write_trace

        write_trace(options["trace"], runs, names_runs=isinstance(result, Comparison))
    if options["plot"] not in (None, "-"):
        from mlfit.report.image_plot import plot

        plot(result, options["plot"])
    with suppress(BrokenPipeError):  # whoever was reading has seen enough, and the fit is as good as it was
        _print(result, options)
    if not any(run.succeeded for run in runs):
        reasons = dict.fromkeys(note.message for run in runs for note in run.notes if note.kind in _ABOUT_FAILURE)
        consequence = " No model was saved." if model_file else ""
        print(printable(f"mlfit: {' '.join(reasons) or 'No run converged.'}{consequence}"), file=sys.stderr)
        return _NOT_CONVERGED
    if model_file:  # last, so that no failure can follow it
        from mlfit.model.file import save_model

        save_model(runs[0].model, model_file)
    return 0


def _print(result: Run | Comparison, options: Mapping[str, Any]) -> None:
    if options["as_json"]:
        from mlfit.report.json_report import to_json

        sys.stdout.buffer.write(to_json(result))
    elif not options["quiet"]:
        from mlfit.report.compare_tables import print_comparison
        from mlfit.report.fit_tables import print_fit

        if isinstance(result, Run):
            print_fit(result)
        else:
            print_comparison(result)
    if options["plot"] == "-":
        from mlfit.report.terminal_plot import print_charts

        print_charts(result, stderr=options["as_json"])
    sys.stdout.flush()
