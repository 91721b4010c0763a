"""The choice of engine, made once at import."""

import os
from typing import Literal

from nest._traversal.engines.plan import Plan
from nest._traversal.engines.python_engine import Walker, all_are, are_within, join_column

__all__ = ["ENGINE", "Plan", "Walker", "all_are", "are_within", "join_column"]

ENGINE: Literal["c", "python"] = "python"

_wanted = os.environ.get("NEST_ENGINE", "").strip().lower()
if _wanted not in ("", "c", "python"):
    raise ImportError(f"NEST_ENGINE must be 'c' or 'python', not {_wanted!r}.")
if _wanted != "python":
    try:
        from nest._traversal.engines.c_engine import Plan, Walker, all_are, are_within, join_column
    except ImportError as error:
        if _wanted == "c":
            raise ImportError(
                "NEST_ENGINE=c, but nest's C extension is missing. Reinstall nest with a C "
                "compiler present, start Python outside nest's source folder, or unset NEST_ENGINE."
            ) from error
    else:
        ENGINE = "c"
