"""nest's two locks. A fork waits for both, or the child could inherit one from a lost thread."""

import _thread
import os

# Held while a name loads on first use. Python's own locks are by module, so two threads that begin
# at different ones could meet each other's half-loaded modules.
LOADING = _thread.RLock()
# Held while a registry changes. Re-entrant, because dropping an old rule can run a finalizer.
REGISTERING = _thread.RLock()

if hasattr(os, "register_at_fork"):
    for _lock in (REGISTERING, LOADING):  # The last is acquired first, and loading may register.
        os.register_at_fork(
            before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
        )
