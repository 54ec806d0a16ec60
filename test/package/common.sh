#!/usr/bin/env bash
# For the scripts here, whose first argument is a build folder: installs it in $scratch/prefix.
# They need kubectl, etcd and kube-apiserver in KUBEBUILDER_ASSETS or PATH.

if [[ ! -f ${1:-}/CMakeCache.txt ]]; then
  echo "$0: give a build folder, configured with the tests on and no sanitizer" >&2
  exit 2
fi
build=$(realpath "$1")
checkout=$(realpath "$(dirname "$0")/../..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp -r "$checkout/test/package/consumer" "$scratch/source"

quietly() {
  "$@" >"$scratch/log" 2>&1 || {
    cat "$scratch/log"
    echo "FAILED: $*"
    exit 1
  }
}

judge() {
  quietly "$build/bin/package_judge" "${@:2}"
  echo "ok: $1 deleted a namespace"
}

# build_with_pkg_config PACKAGE SOURCE OUTPUT [ARGS]
build_with_pkg_config() {
  local flags
  flags=$(pkg-config --cflags --libs "$1")
  read -ra flags <<<"$flags"
  "${CXX:-c++}" -std=c++20 "$scratch/source/$2" -o "$scratch/$3" "${@:4}" "${flags[@]}"
}

quietly cmake --build "$build" --parallel "$(nproc)" --target nsctl_cli fakeapiserver_cli package_judge

# The move shows that no path was baked in.
quietly cmake --install "$build" --prefix "$scratch/staged"
mv "$scratch/staged" "$scratch/prefix"
PKG_CONFIG_PATH=$(dirname "$(find "$scratch/prefix" -name nsctl.pc)")
export PKG_CONFIG_PATH
