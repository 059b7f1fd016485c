"""What is installed, and the commands that install the rest. Nothing here needs rpy2 to work."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from r_bridge._errors import RUnavailableError

R_CODE = Path(__file__).with_name("R")
PACKAGES = ("edgeR", "limma", "qvalue", "SummarizedExperiment", "Biobase")
_NEW_R = (4, 5)
_NEW_RINTERFACE = (3, 6, 6)
"""The first that needs ``_NEW_R``."""


class Finding(NamedTuple):
    name: str
    state: str
    """The version, or what is wrong."""
    remedy: str | None = None
    """A shell command, if something is wrong."""


def diagnose() -> list[Finding]:
    """The state of R, rpy2 and each R package."""
    versions = r_versions()
    remedy = install_packages([name for name in PACKAGES if name not in versions])
    packages = [
        Finding(name, versions[name]) if name in versions else Finding(name, "missing", remedy) for name in PACKAGES
    ]
    if "R" not in versions:
        return [Finding("R", "missing", _install_r()), _rpy2(None)]
    return [Finding("R", versions["R"]), _rpy2(versions["R"]), *packages]


def unavailable(cause: str) -> RUnavailableError:
    """Explain why R did not start."""
    r, rpy2, *_ = diagnose()
    faults = [finding for finding in (r, rpy2) if finding.remedy]
    if not faults:
        return RUnavailableError(f"R does not start ({cause})", rebuild_rpy2(r.state))
    states = " and ".join(f"{fault.name} is {fault.state}" for fault in faults)
    return RUnavailableError(states, " && ".join(str(fault.remedy) for fault in faults))


def missing_package(name: str) -> RUnavailableError:
    return RUnavailableError(f"the R package {name} is missing", install_packages([name]))


def rebuild_rpy2(r_version: str) -> str:
    """rpy2 is compiled against one R, and pip would reuse what it compiled for another."""
    return _install_rpy2(r_version, "--upgrade", "--force-reinstall", "--no-cache-dir")


def require_rpy2() -> None:
    if find_spec("rpy2") is None:
        raise unavailable("it is missing")


def rpy2_requirements(r_version: str | None) -> list[str]:
    """What pip must be asked for. The ``rpy2`` package itself puts no upper bound on the part that links to R."""
    return ["rpy2>=3.6.7"] if r_version and _numbers(r_version) >= _NEW_R else ["rpy2", "rpy2-rinterface<3.6.6"]


def _rpy2(r_version: str | None) -> Finding:
    version = _rpy2_version()
    if version is None:
        return Finding("rpy2", "missing", _install_rpy2(r_version))
    if r_version and _numbers(r_version) < _NEW_R and _numbers(version) >= _NEW_RINTERFACE:
        return Finding("rpy2", f"{version}, too new for R {r_version}", _install_rpy2(r_version))
    return Finding("rpy2", version)


def _rpy2_version() -> str | None:
    """From 3.6, the part that links to R is a distribution of its own."""
    found = (dist.version for name in ("rpy2-rinterface", "rpy2") for dist in metadata.distributions(name=name))
    return next(found, None) if find_spec("rpy2") else None


def _rscript() -> str | None:
    home = os.environ.get("R_HOME")
    return shutil.which("Rscript", path=str(Path(home, "bin")) if home else None)


def r_versions() -> dict[str, str]:
    rscript = _rscript()
    if rscript is None:
        return {}
    command = [rscript, str(R_CODE / "scripts" / "versions.R"), *PACKAGES]
    lines = subprocess.run(command, capture_output=True, text=True, errors="replace").stdout.splitlines()
    return dict(line.split("\t")[1:3] for line in lines if line.startswith("version\t"))


def _install_rpy2(r_version: str | None, *options: str) -> str:
    installer = [sys.executable, "-m", "pip", "install"]
    if find_spec("pip") is None and shutil.which("uv"):
        installer = ["uv", "pip", "install", "--python", sys.executable]
    return shlex.join([*installer, *options, *rpy2_requirements(r_version)])


def _install_r() -> str:
    if os.environ.get("R_HOME") and shutil.which("Rscript"):
        return "unset R_HOME"
    if shutil.which("apt-get") or Path("/etc/debian_version").exists():
        return _apt(["r-base-dev", "python3-dev", *map(_debian_name, PACKAGES)])
    if sys.platform == "linux":
        return f"sudo dnf install R && {_bioconductor(PACKAGES)}"
    return (
        f"{'brew install r' if sys.platform == 'darwin' else 'winget install RProject.R'} && {_bioconductor(PACKAGES)}"
    )


def install_packages(names: Sequence[str]) -> str:
    from_debian = Path("/etc/debian_version").exists() and str(Path(_rscript() or "").resolve()).startswith("/usr/")
    return _apt([*map(_debian_name, names)]) if from_debian else _bioconductor(names)


def _debian_name(package: str) -> str:
    return f"r-{'bioc' if package in PACKAGES else 'cran'}-{package.lower()}"


def _apt(packages: list[str]) -> str:
    return f"{'sudo ' if os.geteuid() else ''}apt-get install {' '.join(packages)}"


def _bioconductor(names: Sequence[str]) -> str:
    return shlex.join(["Rscript", str(R_CODE / "scripts" / "install.R"), *names])


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in version.split(".") if part.isdigit())
