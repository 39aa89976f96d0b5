"""Prints the CPU seconds of an analysis for each line of JSON, a table and a spec, that it reads.

Run as a file, it times whichever version its interpreter has installed.
"""

import json
import sys
import time

from fs_engine import analyse

if __name__ == "__main__":
    for line in sys.stdin:
        table, spec = json.loads(line)
        began = time.process_time()
        analyse(table, spec, threads=1)
        print(time.process_time() - began, flush=True)
