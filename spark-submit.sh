#!/usr/bin/env bash
# Usage: ./spark-submit.sh [spark-submit options] COMMAND [flags]
set -euo pipefail
source "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/scripts/setup.sh"
set_up

options=()
while [[ ${1:-} == -* ]]; do
    case $1 in
        -h | --help) break ;;
        -v | --verbose | --version | --supervise | --load-spark-defaults | --*=*) options+=("$1") ;;
        *) options+=("$1" "${2?$1 needs a value}") && shift ;;
    esac
    shift
done
if [[ $# == 0 || " $* " =~ \ (-h|--help)\  ]]; then
    exec "$python" "$root/scripts/driver.py" "${@/#-h/--help}"
fi

# In client mode the driver runs here, whichever Python the executors are given.
if [[ ! " ${options[*]:-} " =~ (deploy-mode|deployMode)[\ =]cluster\  ]]; then
    options=(--conf "spark.pyspark.driver.python=$python" ${options[@]+"${options[@]}"})
    export PYSPARK_PYTHON=${PYSPARK_PYTHON:-$python}
fi
launch=$("$python" -m jobs.jvm)
eval "$launch"

# spark-submit merges the driver's two streams. To keep standard output for the result, that goes through a file.
YEARMARK_RESULT_FILE=$(mktemp)
export YEARMARK_RESULT_FILE
trap 'cat "$YEARMARK_RESULT_FILE"; rm -f "$YEARMARK_RESULT_FILE"' EXIT
"$SPARK_HOME/bin/spark-submit" "${options[@]}" "$root/scripts/driver.py" "$@" >&2 &
trap 'kill $! 2>/dev/null; wait $!' INT TERM HUP
wait $!
