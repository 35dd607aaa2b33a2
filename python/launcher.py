#!python
"""The `silt` command of a wheel: hands over to the real program, which is inside the package."""

import os
import sys
from importlib.machinery import PathFinder

# Importing the package would load the engine just to throw it away.
package = PathFinder.find_spec("silt")
if package is None or package.origin is None:
    sys.exit("silt: the silt-delta package is not installed for this Python")
program = os.path.join(os.path.dirname(package.origin), "bin", "silt")

# The bundled ncurses cannot find the system's description of the terminal, so it is handed over.
if kind := os.isatty(0) and os.environ.get("TERM"):
    folders = [os.environ.get("TERMINFO", ""), os.path.expanduser("~/.terminfo")]
    folders += os.environ.get("TERMINFO_DIRS", "").split(":")
    for folder in [*folders, "/etc/terminfo", "/lib/terminfo", "/usr/share/terminfo"]:
        if folder and os.path.isfile(path := os.path.join(folder, kind[0], kind)):
            with open(path, "rb") as description:
                os.environ["TERMINFO"] = "hex:" + description.read().hex()
            break

os.execv(program, [program, *sys.argv[1:]])
