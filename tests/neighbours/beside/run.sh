#!/usr/bin/env bash
# Runs both programs on a GPU. Its argument is the folder into which `cargo build --release` has put them.
set -euo pipefail
built=${1:-$(dirname "$0")/target/release}
copies=$(mktemp -d)
trap 'rm -rf "$copies"' EXIT

timeout 20 "$built/with-cudarc"

cp "$built/libextension.so" "$copies/first.so"
cp "$built/libextension.so" "$copies/second.so"
timeout 20 python3 - "$copies"/*.so <<'PYTHON'
import ctypes, sys
from concurrent.futures import ThreadPoolExecutor

extensions = [ctypes.CDLL(path) for path in sys.argv[1:]]
ran = list(ThreadPoolExecutor().map(lambda extension: extension.launch_children(10), extensions))
assert ran == [1_000_000] * 2, ran
print("two extensions each launched 100,000 children at once, ten times")
PYTHON
