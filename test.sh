#!/usr/bin/env bash
# Usage: ./test.sh [pytest options]
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")"
source scripts/setup.sh
set_up test
exec "$python" -m pytest "$@"
