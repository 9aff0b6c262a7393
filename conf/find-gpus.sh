#!/usr/bin/env bash
# Spark's GPU discovery script: prints {"name": "gpu", "addresses": ["0", "1"]}.
# Addresses are CUDA's own numbers, which count only the devices in CUDA_VISIBLE_DEVICES where that is set.
set -euo pipefail

devices=$(nvidia-smi --query-gpu=index --format=csv,noheader) || devices=
[[ -z $devices ]] || devices=${CUDA_VISIBLE_DEVICES-$devices}
addresses= count=0
for _ in ${devices//,/ }; do
    addresses+="${addresses:+, }\"$((count++))\""
done
if [[ -z $addresses ]]; then
    echo "find-gpus.sh: no GPU is visible on $(uname -n)." >&2
    exit 1
fi
echo "{\"name\": \"gpu\", \"addresses\": [$addresses]}"
