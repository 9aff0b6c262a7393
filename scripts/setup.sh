# Sourced by spark-submit.sh and test.sh. `set_up [EXTRAS]` leaves Java checked and $python ready to run Yearmark.
# With YEARMARK_PYTHON set, that interpreter is used as it is.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
lock=$root/requirements.lock
cpu_torch="$(grep -m 1 -o '^torch==[0-9.]*' "$lock")+cpu"

fail() {
    echo "yearmark: $*" >&2
    exit 1
}

has_java() {
    local version
    version=$("${JAVA_HOME:+$JAVA_HOME/bin/}java" -version 2>&1) || return 1
    [[ $version =~ version\ \"([0-9]+) ]] && ((BASH_REMATCH[1] >= 17))
}

java_install_line() {
    if command -v apt-get >/dev/null; then
        echo 'apt-get update && (apt-get install -y openjdk-17-jre-headless || apt-get install -y openjdk-21-jre-headless)'
    elif command -v dnf >/dev/null; then
        echo 'dnf install -y java-21-openjdk-headless'
    elif command -v brew >/dev/null; then
        echo 'brew install --cask temurin@21'
    fi
}

ensure_java() {
    has_java && return
    [[ -z ${JAVA_HOME:-} ]] || fail "JAVA_HOME ($JAVA_HOME) is not Java 17 or newer. Change it, or unset it."
    local line
    line=$(java_install_line)
    [[ -n $line ]] || fail "Spark needs Java 17 or newer. Install it, for instance from https://adoptium.net."
    if [[ $EUID == 0 || $line == brew* ]]; then
        sh -c "$line" >&2 || true
    elif sudo -n true 2>/dev/null; then
        sudo sh -c "$line" >&2 || true
    fi
    [[ $line == brew* ]] || line="sudo sh -c '$line'"
    has_java || fail "Spark needs Java 17 or newer. Run: $line"
}

create_venv() {
    local candidate
    for candidate in python3 python3.13 python3.12 python3.11; do
        if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            "$candidate" -m venv "$1" >&2 || fail "Could not create $1. On Debian or Ubuntu, install python3-venv."
            return
        fi
    done
    fail "Python 3.11 or newer is needed."
}

# On Linux, PyPI's torch brings gigabytes of CUDA libraries. Try pip's own indexes first, as they may be a mirror.
install_cpu_torch() {
    local installed
    installed=$("$1" -m pip list --format freeze | grep '^torch==') || true
    if [[ $(uname) != Linux || ${installed%+*} == "${cpu_torch%+*}" ]] || nvidia-smi -L >/dev/null 2>&1; then
        return
    fi
    "$1" -m pip install -q --no-deps "$cpu_torch" 2>/dev/null ||
        "$1" -m pip install -q --no-deps --retries 0 --timeout 15 \
            --index-url "${YEARMARK_TORCH_INDEX:-https://download.pytorch.org/whl/cpu}" "$cpu_torch" 2>/dev/null ||
        echo "yearmark: no CPU build of torch could be had, so the larger default build is installed." >&2
}

set_up() {
    ensure_java
    python=${YEARMARK_PYTHON:-$root/.venv/bin/python}
    [[ -z ${YEARMARK_PYTHON:-} ]] || return 0
    local stamp="$root/.venv/installed${1:+-$1}" wanted
    wanted="$root $(cat "$root/pyproject.toml" "$lock" | cksum)"
    [[ $(cat "$stamp" 2>/dev/null) != "$wanted" ]] || return 0
    echo "Setting up $root/.venv; the first time, this takes a few minutes." >&2
    "$python" -m pip --version >/dev/null 2>&1 || create_venv "$root/.venv"
    install_cpu_torch "$python" >&2
    "$python" -m pip install -q --constraint "$lock" -e "$root${1:+[$1]}" >&2
    "$python" -m jobs.cli prepare >"$root/.venv/prepare.log" 2>&1 ||
        echo "yearmark: Spark will start a little slower; see $root/.venv/prepare.log." >&2
    echo "$wanted" | tee "$root/.venv/installed" >"$stamp"
}
