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
os.execv(program, [program, *sys.argv[1:]])
