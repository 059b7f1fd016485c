"""Whether what is installed also works."""

from r_bridge._errors import RError
from r_bridge._install import Finding, diagnose, install_packages, rebuild_rpy2
from r_bridge._pool import call


def check() -> list[Finding]:
    """The state of R, rpy2 and each R package, after starting R and loading them."""
    r, rpy2, *packages = diagnose()
    if not (r.remedy or rpy2.remedy):
        try:
            call("versions")
        except RError as error:
            cause = getattr(error, "cause", error)
            rpy2 = Finding("rpy2", f"{rpy2.state}, but {cause}", rebuild_rpy2(r.state))
        else:
            packages = [package if package.remedy else _loaded(package) for package in packages]
    return [r, rpy2, *packages]


def _loaded(package: Finding) -> Finding:
    try:
        call("versions", packages=package.name)
    except RError as error:
        state = f"{package.state}, but does not load ({getattr(error, 'cause', error)})"
        return Finding(package.name, state, getattr(error, "remedy", install_packages([package.name])))
    return package
