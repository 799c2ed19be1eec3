#!/bin/sh
# Runs the warpomp bundles that are unpacked here, on the GPU or, with --sim, on the simulator.
# It needs no compiler, CUDA toolkit or network. Everything it writes goes into results/.
#
# usage: run.sh [--sim]
set -u
cd "$(dirname "$0")" || exit 2

case $* in
"") device=--gpu simulate= bundle_timeout=470 ;;
--sim) device=--sim simulate=--sim bundle_timeout=0 ;;
*) echo "usage: $0 [--sim]" >&2 && exit 2 ;;
esac

export WARPOMP_BIN="$PWD/warpomp" LD_LIBRARY_PATH="$PWD/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
export XDG_CACHE_HOME="$PWD/results/cache"
error_message=$(./warpomp run $device sh -c : 2>&1) || { echo "$error_message" >&2 && exit 2; }

# A test that hangs on a GPU must leave the others some of the bundle's time. To `timeout`, 0 is no limit.
get_test_timeout() {
    left=$((deadline - $(date +%s)))
    echo $((bundle_timeout == 0 ? 0 : left > 2 ? left / 2 : 1))
}

# Runs each executable in a directory, and keeps what it prints.
run_tests() {
    passed=0 failed=0 deadline=$(($(date +%s) + bundle_timeout))
    for program in "$1"/*; do
        [ -f "$program" ] && [ -x "$program" ] || continue
        log=$2/$(basename "$program").log
        if [ $bundle_timeout != 0 ] && [ "$(date +%s)" -ge $deadline ]; then
            echo "not run: the bundle's time is up" >"$log"
        elif timeout --verbose --kill-after=5 "$(get_test_timeout)" ./warpomp run $device "$program" >"$log" 2>&1; then
            passed=$((passed + 1))
            continue
        fi
        failed=$((failed + 1))
        echo "FAILED: $log"
    done
    echo "$passed passed, $failed failed"
    [ $passed != 0 ] && [ $failed = 0 ]
}

status=0
for bundle in bundles/*; do
    results=results/$(basename "$bundle")
    mkdir -p "$results"
    echo "== $(basename "$bundle")"
    if [ -e "$bundle/manifest.json" ]; then
        timeout --verbose --kill-after=5 $bundle_timeout "$bundle/compare" $simulate --prebuilt "$bundle" --out "$results"
    else
        run_tests "$bundle" "$results"
    fi || status=1
done
exit $status
