# The C engine has the interface of the Python one.
from nest._traversal.engines.plan import Plan as Plan
from nest._traversal.engines.python_engine import Walker as Walker
from nest._traversal.engines.python_engine import all_are as all_are
from nest._traversal.engines.python_engine import are_within as are_within
from nest._traversal.engines.python_engine import join_column as join_column

def enable_direct_calls(*functions_and_defaults: object) -> None: ...
