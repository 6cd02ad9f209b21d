"""`retinagate`, but the thread named in the file $VICTIM dies, and $VICTIM.threads lists the living."""

import ctypes
import json
import os
import threading
import time
from pathlib import Path

from retinagate.cli.main import main


def reap(order):
    while True:
        threads = {thread.name: thread.ident for thread in threading.enumerate()}
        if order.exists() and (victim := threads.get(order.read_text())):
            order.unlink()
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(victim), ctypes.py_object(SystemExit))
        order.with_suffix(".next").write_text(json.dumps(list(threads)))
        order.with_suffix(".next").replace(order.with_suffix(".threads"))
        time.sleep(0.05)


if __name__ == "__main__":
    threading.Thread(target=reap, args=[Path(os.environ["VICTIM"])], name="reaper", daemon=True).start()
    main()
