"""Run by the peer's own Python: for each line of two paths, prints the CPU seconds of one 1:1 decision."""

import sys
import time

import cv2
from rtnls_registration import Registration

cv2.setNumThreads(1)
results, sys.stdout = sys.stdout, sys.stderr  # whatever the peer prints stays out of the results
for line in sys.stdin:
    enrolled, probe = (cv2.imread(path, cv2.IMREAD_COLOR_RGB) for path in line.rstrip("\n").split("\t"))
    registration = Registration()  # a used one keeps the last pair's matches after a failure
    registration.set_reference(enrolled)
    began = time.process_time()
    try:
        registration.set_target(probe)
        registration.run()
    except Exception as error:  # its way to say that a pair does not register
        print(f"peer: {error!r}")
    print(time.process_time() - began, file=results, flush=True)
