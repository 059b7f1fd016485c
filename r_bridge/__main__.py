"""Print the rpy2 that suits the installed R, as arguments for ``pip install``."""

from r_bridge._install import r_versions, rpy2_requirements

if __name__ == "__main__":
    print(*rpy2_requirements(r_versions().get("R")))
