import argparse
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

import biofs
from benchmarks import suites


def main() -> None:
    names = [module.name for module in iter_modules(suites.__path__)]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Measure biofs beside its peers.")
    parser.add_argument("data", type=Path, help="the data folder, laid out as docs/benchmarks.md says")
    parser.add_argument("suites", nargs="*", metavar="suite", help=f"any of {', '.join(names)} (default: all)")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(names):
        parser.error(f"unknown suites: {', '.join(unknown)}")
    if not options.data.is_dir():
        parser.error(f"{options.data} is not a folder")

    biofs.settings.verbose = False
    for name in options.suites or names:
        print(f"\n## {name}")
        columns = None
        for row in import_module(f"benchmarks.suites.{name}").run(options.data):
            if list(row) != columns:
                columns = list(row)
                print(f"\n| {' | '.join(columns)} |\n|{' --- |' * len(columns)}")
            cells = (f"{value:.3f}" if isinstance(value, float) else str(value) for value in row.values())
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
