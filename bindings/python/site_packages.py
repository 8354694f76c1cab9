"""Prints where this Python looks for packages under a prefix, relative to that prefix."""

import site
import sys
import sysconfig
from pathlib import Path

prefix = Path(sys.argv[1]).absolute()
usual = sysconfig.get_path("platlib", "posix_prefix", {"platbase": str(prefix)})
# Debian's has names of its own for those under /usr and /usr/local.
known = (path for path in site.getsitepackages() if Path(path).parents[2] == prefix)
print(Path(next(known, usual)).relative_to(prefix), end="")
