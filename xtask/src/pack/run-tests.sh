#!/usr/bin/env bash
# Runs every packed test binary, with a GPU required. Arguments go to each binary.
# DYNPAR_TEST_TIMEOUT is the limit for one binary, in seconds.
set -u
shopt -s nullglob
pack=$(cd "$(dirname "$0")" && pwd)
if [[ -f $pack/binaries.tar.xz && ! -d $pack/tests ]]; then
    tar -xf "$pack/binaries.tar.xz" -C "$pack" || exit
fi

settings=("DYNPAR_REQUIRE_GPU=${DYNPAR_REQUIRE_GPU-1}")
for demo in "$pack"/bin/*; do
    settings+=("CARGO_BIN_EXE_${demo##*/}=$demo")
done

tests=("$pack"/tests/*)
if ((${#tests[@]} == 0)); then
    echo "there are no tests in $pack" >&2
    exit 1
fi

failed=0
summary=
for test in "${tests[@]}"; do
    echo "== ${test##*/}"
    timeout --kill-after=5 "${DYNPAR_TEST_TIMEOUT:-180}" env "${settings[@]}" "$test" "$@"
    status=$?
    case $status in
        0) continue ;;
        124) summary+="timed out: ${test##*/}"$'\n' ;;
        *) summary+="failed with status $status: ${test##*/}"$'\n' ;;
    esac
    failed=$((failed + 1))
done
echo "$summary$((${#tests[@]} - failed)) of ${#tests[@]} test binaries passed"
((failed == 0))
