# The C engine has the interface of the Python one.
from nest._traversal.engines.python_engine import Walker as Walker
from nest._traversal.engines.python_plan import Plan as Plan
