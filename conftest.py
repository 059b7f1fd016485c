"""No test or doctest may reach a real host or the user's cache. Subprocesses inherit this."""

import atexit
import os
import shutil
import tempfile

_cache = tempfile.mkdtemp(prefix="biofs-tests-")
atexit.register(shutil.rmtree, _cache, ignore_errors=True)
os.environ |= dict.fromkeys(("BIOFS_GEO_URL", "BIOFS_GEO_WEB_URL", "BIOFS_MYGENE_URL"), "unset://")
os.environ |= {"BIOFS_CACHE_DIR": _cache, "MPLBACKEND": "Agg"}
