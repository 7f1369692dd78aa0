"""Write mlir_core/release.txt from the files that git tracks. Run it after adding or removing one."""

import subprocess
import tomllib

from mlir_core import release, store


def tracked() -> str:
    project = tomllib.loads((store.BUNDLE / "pyproject.toml").read_text(encoding="utf-8"))
    wheel = project["tool"]["hatch"]["build"]["targets"]["wheel"]
    command = ["git", "ls-files", *wheel["packages"], *wheel["force-include"]]
    return subprocess.check_output(command, cwd=store.BUNDLE, text=True)


if __name__ == "__main__":
    release.LIST.write_text(tracked(), encoding="utf-8", newline="\n")
