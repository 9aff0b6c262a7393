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
launch=$("$python" -m jobs.spark.jvm)
eval "$launch"

# Spark would read a properties file in place of the cluster's spark-defaults.conf.
properties=
for at in "${!options[@]}"; do
    case ${options[at]} in
        --properties-file) properties=${options[at + 1]} ;;
        --properties-file=*) properties=${options[at]#*=} ;;
    esac
done
defaults=${SPARK_CONF_DIR:-$SPARK_HOME/conf}/spark-defaults.conf
if [[ -n $properties && -f $defaults ]]; then
    if compgen -G "$SPARK_HOME/jars/spark-core_*-3.*.jar" >/dev/null; then
        # Spark 3 reads one file only. Either may hold keys, so the merged one loses its name while it is empty.
        merged=$(mktemp)
        exec 9<>"$merged"
        rm "$merged"
        awk 1 "$defaults" "$properties" >&9
        options+=(--properties-file /dev/fd/9)
    else
        options+=(--load-spark-defaults)
    fi
fi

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
