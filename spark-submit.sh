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

# Spark would read a properties file in place of the cluster's spark-defaults.conf.
if [[ " ${options[*]:-} " == *" --properties-file"* ]]; then
    options+=(--load-spark-defaults)
fi

# In client mode the driver runs here, whichever Python the executors are given.
if [[ ! " ${options[*]:-} " =~ (deploy-mode|deployMode)[\ =]cluster\  ]]; then
    options=(--conf "spark.pyspark.driver.python=$python" ${options[@]+"${options[@]}"})
    export PYSPARK_PYTHON=${PYSPARK_PYTHON:-$python}
fi
launch=$("$python" -m jobs.spark.jvm)
eval "$launch"

# spark-submit merges the driver's two streams. The driver marks the lines of its result, so that they can be parted.
export YEARMARK_RESULT_MARK=$'\x1e'
part_streams() {
    trap '' INT
    while IFS= read -r line || [[ -n $line ]]; do
        case $line in
            *"$YEARMARK_RESULT_MARK"*) printf '%s\n' "${line#*"$YEARMARK_RESULT_MARK"}" ;;
            *) printf '%s\n' "$line" >&2 ;;
        esac
    done
}
exec "$SPARK_HOME/bin/spark-submit" "${options[@]}" "$root/scripts/driver.py" "$@" > >(part_streams)
