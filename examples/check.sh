#!/usr/bin/env bash
# Checks the examples and the tutorial as far as that takes no GPU. Run
# `cargo xtask setup --newest-rust` first. Its arguments are the checks to run, from the list at
# the end; the default is all.
set -euo pipefail
repo=$(cd "$(dirname "$0")/.." && pwd)
outside=$(mktemp -d)
trap 'rm -rf "$outside"' EXIT

# One folder, profile and architecture, so that the checks share what they can.
export CARGO_TARGET_DIR=$repo/target/examples DYNPAR_ARCH=${DYNPAR_ARCH:-90}
# The host's code runs for a moment, and is slow to optimise. The GPU's is optimised in every profile.
export CARGO_PROFILE_RELEASE_OPT_LEVEL=0
export CUDA_VISIBLE_DEVICES=
# A new project has to get by with its own settings.
unset CUDA_LIBRARY_PATH
libraries=(dynpar dynpar-{build,cpu,device,macros,toolkit})

# Prints the tutorial's Nth block of code for a file, or with the name `text` its Nth output.
tutorial() {
    awk -v name="$1" -v wanted="$2" '
        /^```$/ { printing = 0 }
        printing
        /^```./ && (previous == "`" name "`" || $0 == "```" name) { printing = (++seen == wanted) }
        { previous = $0 }
    ' "$repo/docs/tutorial.md"
}

# Prints the Nth block of Rust or Python under "Your own kernel" in the Python page.
own_kernel() {
    awk -v wanted="$1" '
        /^## / { inside = ($0 == "## Your own kernel") }
        /^ *```$/ { printing = 0 }
        printing { print substr($0, indent) }
        inside && /^ *```(rust|python)/ { printing = (++seen == wanted); indent = index($0, "`") }
    ' "$repo/docs/python.md"
}

# Makes a project outside the checkout, under the starter's name, and enters it. Options may follow its folder.
new_project() {
    (cd "$repo" && env -u CARGO_TARGET_DIR cargo xtask new "$outside/$1" --name starter "${@:2}")
    cd "$outside/$1"
}

expect_test_passes() {
    cargo test --quiet --release | tee "$outside/output"
    grep -q "ok. 1 passed" "$outside/output"
}

# Runs the project in this folder, which must print the tutorial's Nth output. A profile may follow.
expect_output() {
    cargo run --quiet --profile="${2:-release}" >"$outside/output"
    diff <(tutorial text "$1") "$outside/output"
}

check_listings() {
    for file in {,kernels/}Cargo.toml build.rs .cargo/config.toml rust-toolchain.toml kernels/src/lib.rs src/main.rs; do
        diff <(tutorial "$file" 1) "$repo/examples/starter/$file"
    done
}

check_git() {
    # A repository of the working tree, so that changes count before they are committed.
    git init --quiet "$outside/dynpar"
    local snapshot=(git -C "$repo" --git-dir="$outside/dynpar/.git" --work-tree=.)
    "${snapshot[@]}" add --all
    "${snapshot[@]}" -c user.name=check -c user.email= commit --quiet --message=Snapshot
    new_project from-git --git "file://$outside/dynpar"
    expect_output 1
    expect_test_passes

    for nth in 2 3; do
        for file in kernels/src/lib.rs src/main.rs; do
            tutorial "$file" "$nth" >"$file"
        done
        expect_output "$nth"
    done
}

check_packages() {
    (cd "$repo" && cargo package --quiet --no-verify --allow-dirty "${libraries[@]/#/--package=}")
    local version
    version=$(sed -n 's/^version = "\(.*\)"/\1/p' "$repo/Cargo.toml")
    new_project from-packages --packages
    echo "[patch.crates-io]" >>Cargo.toml
    for name in "${libraries[@]}"; do
        tar -C "$outside" -xmf "$CARGO_TARGET_DIR/package/$name-$version.crate"
        ls "$outside/$name-$version"/{README.md,LICENSE-MIT,LICENSE-APACHE} >/dev/null
        echo "$name.path = \"../$name-$version\"" >>Cargo.toml
    done
    expect_test_passes
}

# Runs the project in this folder, whose kernels must be compiled by this rustc.
expect_kernels_by() {
    local compiler out_dir
    compiler=$("$1" --version | cut -d' ' -f1,2)
    expect_output 1 dev
    out_dir=$(cargo build --quiet --message-format=json | sed -n '/[/#]starter[#@]/s/.*"out_dir":"\([^"]*\)".*/\1/p')
    if ! grep -qF "compiler: \"$compiler\"" "$out_dir/dynpar/starter-kernels.rs"; then
        echo "the kernels are not by $compiler: $(grep -o 'compiler: "[^"]*"' "$out_dir/dynpar/starter-kernels.rs")"
        return 1
    fi
    echo "host code by $(rustc --version | cut -d' ' -f1,2), kernels by $compiler"
}

check_newest() {
    local newest=$repo/.toolkit/newest-rust pinned
    if [[ ! -d $newest ]]; then
        echo "ignored: the newest Rust, which \`cargo xtask setup --newest-rust\` installs"
        return
    fi
    pinned=$(cd "$repo" && rustc --print sysroot)
    local pinned_source=${DYNPAR_RUST_SRC:-$repo/.toolkit/rust-src}
    enter starter
    # This compiler can reuse nothing of the other checks, so it builds without optimisation or debug information.
    export PATH=$newest/bin:$PATH CARGO_TARGET_DIR=$repo/target/newest-rust CARGO_PROFILE_DEV_DEBUG=false
    unset CARGO RUSTC DYNPAR_RUST_SRC DYNPAR_TOOLCHAIN
    expect_kernels_by "$newest/bin/rustc"

    # The other checks have compiled `core` for the GPU with the pinned Rust, in this folder.
    export DYNPAR_WORK_DIR=$repo/target/examples/dynpar
    export DYNPAR_TOOLCHAIN=$pinned DYNPAR_RUST_SRC=$pinned_source
    expect_kernels_by "$pinned/bin/rustc"
}

# Enters an example, which then has the workspace's versions of its dependencies.
enter() {
    cd "$repo/examples/$1"
    cp "$repo/Cargo.lock" .
    # The value is part of cust's fingerprint, and the starter's own differs from the others'.
    export CUDA_LIBRARY_PATH=$repo/.toolkit/cuda
}

check_lints() {
    export NVCC=${NVCC:-$(command -v nvcc || echo "${CUDA_HOME:-$repo/.toolkit/cuda}/bin/nvcc")}
    for example in starter python cuda-cpp ../tests/neighbours/beside; do
        enter $example
        git ls-files -z --cached --others --exclude-standard '*.rs' | xargs -0 rustfmt --edition=2024 --check
        local packages=--workspace
        if [[ $example == cuda-cpp ]] && ! "$NVCC" -rdc=true -ptx cuda/parent.cu -o "$outside/trial.ptx"; then
            echo "ignored: the host's side of cuda-cpp, which needs a working nvcc"
            packages=--package=mixed-kernels
        fi
        cargo clippy --quiet --release $packages -- --deny warnings
        if [[ -d kernels ]]; then
            (cd "$repo" && env -u CARGO_TARGET_DIR cargo xtask check-gpu "examples/$example")
        fi
    done
}

# Copies the Python package, adds the Python page's own kernel as the page says, and enters the copy.
copy_package() {
    new_project mine
    rm src/main.rs
    cp -RL "$repo/examples/python/." .
    local manifest text
    for manifest in {,kernels/}Cargo.toml; do
        text=$(sed 's#"\(\.\./\)\+#"REPO/#' "$manifest")
        echo "${text//REPO/"$repo"}" >"$manifest"
    done
    own_kernel 1 >>kernels/src/lib.rs
    own_kernel 2 >>src/lib.rs
    sed -i 's/spmv::launch_spmv,/& launch_sum_rows,/' src/lib.rs
    own_kernel 3 >>dynpar_sparse/__init__.py
}

check_wheel() {
    if ! python3 -m venv "$outside/venv"; then
        echo "ignored: the wheel, which needs Python 3.10 or later with venv"
        return
    fi
    local bin=$outside/venv/bin
    "$bin/pip" install --quiet --disable-pip-version-check maturin mypy numpy pytest ruff
    cd "$repo/examples/python"
    "$bin/ruff" format --check
    "$bin/ruff" check
    "$bin/mypy"
    # One slow build serves the package's tests and the page.
    copy_package
    "$bin/maturin" build --quiet --release --out "$outside"
    "$bin/pip" install --quiet --disable-pip-version-check "$outside"/*-abi3-*.whl
    local metadata=("$outside"/venv/lib/*/site-packages/dynpar_sparse-*.dist-info)
    grep -q "^License-Expression: .* AND LicenseRef-NVIDIA-Proprietary" "$metadata/METADATA"
    grep -q libcudadevrt "$metadata/licenses/NOTICE"
    ls "$metadata"/licenses/LICENSE-{MIT,APACHE} >/dev/null
    "$bin/pytest" --quiet -rs tests
    "$bin/python" -I -c '
import numpy, dynpar_sparse
sums = dynpar_sparse.sum_rows(numpy.int32([0, 2, 2, 3]), numpy.float32([[1, 10], [2, 20], [4, 40]]))
assert sums.tolist() == [[3, 30], [0, 0], [4, 40]], sums'
}

[[ $# -gt 0 ]] || set -- listings git packages newest wheel lints
for name; do
    start=$SECONDS
    ("check_$name")
    echo "examples: $name: $((SECONDS - start)) s"
done
