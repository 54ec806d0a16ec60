#!/usr/bin/env bash
# Finds or installs what ./dev needs. Programs that Debian would start as a
# service are only unpacked, into the user's cache folder.

debian_release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release 2>/dev/null || true)
# Debian 12's default Boost is too old, so there the release has to be named.
boost=""
if [[ $debian_release == bookworm ]]; then boost=1.81; fi

# shellcheck disable=SC2034 # Both are used by ./dev.
build_packages=(
  g++ cmake ninja-build ccache pkg-config ca-certificates
  "libboost$boost-dev" "libboost-json$boost-dev" libabsl-dev libsimdjson-dev libssl-dev libfmt-dev
  libyaml-cpp-dev libcli11-dev libspdlog-dev prometheus-cpp-dev
  libgtest-dev libgmock-dev libbenchmark-dev spin curl jq
)
# shellcheck disable=SC2034
control_plane_hint="Put etcd, kube-apiserver, kube-controller-manager and kubectl in KUBEBUILDER_ASSETS or PATH, or install micromamba."
default_kubernetes=1.34.3
cache=${XDG_CACHE_HOME:-$HOME/.cache}/nsctl

fail() {
  echo "dev: $*" >&2
  exit 1
}

install_packages() {
  # On other systems, CMake names what is missing.
  command -v dpkg-query >/dev/null || return 0
  local package missing=() as_root=(env DEBIAN_FRONTEND=noninteractive)
  for package in "$@"; do
    if [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) != installed ]]; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]} > 0)) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "as root, run: apt-get install ${missing[*]}"
    as_root=(sudo "${as_root[@]}")
  fi
  echo "dev: installing ${missing[*]}" >&2
  # One unreachable third-party source need not stop the install.
  "${as_root[@]}" apt-get update -qq || true
  # prometheus-cpp-dev depends on a web server, which should not be started for it.
  # shellcheck disable=SC2016 # The inner shell expands these.
  "${as_root[@]}" bash -c '
    policy=/usr/sbin/policy-rc.d
    if [[ ! -e $policy ]]; then
      trap "rm -f $policy" EXIT
      printf "#!/bin/sh\nexit 101\n" >$policy && chmod +x $policy
    fi
    apt-get install -y -qq --no-install-recommends "$@"' install "${missing[@]}"
}

# apt_get_from TYPE SUITE ARGS: runs apt-get in the current folder on one suite of this machine's
# Debian mirror, leaving the machine's own sources as they are. TYPE is deb or deb-src.
apt_get_from() {
  local mirror state=$PWD/.apt
  command -v apt-get >/dev/null || return 1
  # shellcheck disable=SC2016 # apt expands it.
  mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' "Release: $debian_release" | grep -m1 /debian/)
  [[ -n $mirror ]] || return 1
  local apt=(apt-get -qq -o Dir::Etc::SourceList="$state/sources.list" -o Dir::Etc::SourceParts=-
    -o Dir::State::Lists="$state/lists" -o Dir::Cache="$state/cache" -o APT::Sandbox::User="$(id -un)")
  mkdir -p "$state/lists/partial" "$state/cache"
  echo "$1 [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $2 main" >"$state/sources.list"
  "${apt[@]}" update && "${apt[@]}" "${@:3}"
}

# unpack_program SUITE PACKAGE PROGRAM FOLDER: takes one program from a Debian suite.
unpack_program() {
  local suite=$1 package=$2 program=$3 folder=$4 work
  [[ ! -x $folder/$program ]] || return 0
  work=$(mktemp -d)
  mkdir -p "$folder"
  (cd "$work" && apt_get_from deb "$suite" download "$package" &&
    dpkg -x ./*.deb unpacked && mv "unpacked/usr/bin/$program" "$folder/")
  rm -rf "$work"
  [[ -x $folder/$program ]]
}

# conda_forge create|update PREFIX ARGS
conda_forge() {
  command -v micromamba >/dev/null || return 1
  micromamba "$1" -q -y -p "$2" --override-channels -c conda-forge "${@:3}" >&2
}

have_control_plane() {
  local program
  for program in etcd kube-apiserver kube-controller-manager kubectl; do
    [[ -x ${KUBEBUILDER_ASSETS:-/nonexistent}/$program ]] || command -v "$program" >/dev/null || return 1
  done
}

# provide_control_plane [VERSION]: with no version, the user's own programs win.
provide_control_plane() {
  if [[ -z $1 ]] && have_control_plane; then return 0; fi
  local version=${1:-$default_kubernetes}
  local kubernetes=$cache/kubernetes-$version etcd=$cache/etcd-3.5/bin
  if [[ ! -x $kubernetes/bin/kubectl ]]; then
    conda_forge create "$kubernetes" "kubernetes-server=$version" "kubernetes-client=$version" || true
  fi
  if [[ ! -x $kubernetes/bin/kubectl ]]; then
    [[ -z $1 ]] || fail "cannot get Kubernetes $version from conda-forge"
    # envtest's assets have no controller manager, yet serve most tests.
    [[ -x ${KUBEBUILDER_ASSETS:-/nonexistent}/kube-apiserver ]]
    return
  fi
  # With Debian 12's etcd 3.4.23, consistent lists bypass the watch cache, unlike in production.
  if ! unpack_program trixie etcd-server etcd "$etcd"; then
    etcd=$cache/etcd-3.4/bin
    unpack_program bookworm etcd-server etcd "$etcd" || return 1
  fi
  ln -sf "$etcd/etcd" "$kubernetes/bin/etcd"
  if [[ -n $1 || -z ${KUBEBUILDER_ASSETS:-} ]]; then export KUBEBUILDER_ASSETS=$kubernetes/bin; fi
  export PATH=$PATH:$kubernetes/bin
}

provide_prometheus() {
  local program
  for program in prometheus promtool; do
    command -v "$program" >/dev/null || unpack_program bookworm prometheus "$program" "$cache/bin" || return 1
  done
  export PATH=$PATH:$cache/bin
}

provide_helm() {
  ! command -v helm >/dev/null || return 0
  [[ -x $cache/helm/bin/helm ]] || conda_forge create "$cache/helm" kubernetes-helm || return 1
  export PATH=$PATH:$cache/helm/bin
}

# Fetched again only when the list changes; remove the folder to get newer ones. prometheus-cpp
# stays the system's, since conda-forge's would hold OpenSSL back.
newest_libraries=$cache/newest-libraries
provide_newest_libraries() {
  local libraries=(libboost-devel libabseil fmt simdjson openssl yaml-cpp cli11 gtest gmock benchmark)
  # Left to itself, the solver takes an old spdlog that has its own fmt. A recent one holds fmt back.
  libraries+=('spdlog>=1.17')
  [[ $(cat "$newest_libraries/.complete" 2>/dev/null) != "${libraries[*]}" ]] || return 0
  if ! conda_forge create "$newest_libraries" "${libraries[@]}" ||
    ! conda_forge update "$newest_libraries" --no-deps fmt; then
    fail "cannot get the newest libraries from conda-forge, which takes micromamba"
  fi
  echo "${libraries[*]}" >"$newest_libraries/.complete"
}
