#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The size of the HTML page for 2 million samples, and the time to write it."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tools/perf/tests/shell/memloc"))
import synthetic  # noqa: E402

LIMIT = 5_000_000


def main() -> int:
    sizes = []
    with tempfile.TemporaryDirectory() as folder:
        data, page = Path(folder, "perf.data"), Path(folder, "page.html")
        for mappings in 1, 64, 6000:
            synthetic.large(data, 2_000_000, mappings=mappings)
            start = time.monotonic()
            subprocess.run(["perf", "mem", "report", "-i", data, "--format", "html", "-o", page],
                           check=True)
            sizes.append(page.stat().st_size)
            print(f"HTML page, 2 million samples in {mappings:4} mappings: "
                  f"{sizes[-1] / 1e6:.2f} MB in {time.monotonic() - start:.1f} s")
    return max(sizes) >= LIMIT


if __name__ == "__main__":
    sys.exit(main())
