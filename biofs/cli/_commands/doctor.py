"""``biofs doctor``."""

import argparse
import platform
from typing import Any

import biofs

_ABOUT = "check R, rpy2 and the R packages, and print the commands that mend them"


def register(commands: Any) -> None:
    commands.add_parser("doctor", help=_ABOUT, description=_ABOUT).set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from r_bridge import Finding, check

    findings = [Finding("biofs", biofs.__version__), Finding("Python", platform.python_version()), *check()]
    for finding in findings:
        print(f"{'FIX' if finding.remedy else 'ok':<4}{finding.name:<22}{finding.state}")
    remedies = dict.fromkeys(finding.remedy for finding in findings if finding.remedy)
    if not remedies:
        print("\nAll is in place.")
        return 0
    print("\nOnly the qvalue, edgeR and limma filters and .rds files need R. To mend it, run:\n")
    print("\n".join(f"  {remedy}" for remedy in remedies))
    return 1
