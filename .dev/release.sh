#!/usr/bin/env bash
# ./dev release. It builds for the machine that it runs on, from Debian's packages.
# shellcheck disable=SC2154 # install.sh sets debian_release and cache.

# rebuild_static FOLDER PACKAGE NAME SOURCES [FLAGS]: makes FOLDER/libNAME.a from the source of the
# installed PACKAGE, which has only a shared library. SOURCES are patterns.
rebuild_static() (
  local archive=$1/lib$3.a source
  source=$(dpkg-query -W -f '${source:Package}=${source:Version}' "$2")
  [[ ! -e $archive || $(cat "$archive.source") != "$source" ]] || return 0
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  cd "$work" || exit
  apt_get_from deb-src "$debian_release" source "$source" >/dev/null ||
    fail "cannot get the source of $source; is $2 up to date?"
  cd ./*/ || exit
  # shellcheck disable=SC2086 # The patterns are to be expanded.
  printf '#include "%s"\n' $4 >all.cc
  c++ -std=c++17 -O2 -DNDEBUG -fPIE -w "${@:5}" -c all.cc
  rm -f "$archive"
  echo "$source" >"$archive.source"
  ar rcs "$archive" all.o
)

# Makes build-release/bin/nsctl. It is compiled exactly as build/bin/nsctl is, and linked otherwise.
build_static_command() {
  local archives=$cache/static-libraries
  mkdir -p "$archives"
  rebuild_static "$archives" libfmt-dev fmt 'src/format.cc src/os.cc'
  rebuild_static "$archives" libspdlog-dev spdlog 'src/*.cpp' -DSPDLOG_COMPILED_LIB -DSPDLOG_FMT_EXTERNAL
  rebuild_static "$archives" libsimdjson-dev simdjson src/simdjson.cpp -Isrc -Iinclude -DSIMDJSON_THREADS_ENABLED
  rebuild_static "$archives" prometheus-cpp-dev prometheus-cpp-core 'core/src/*.cc core/src/detail/*.cc'
  configure build-release -DNSCTL_BUILD_TESTS=OFF -DNSCTL_INSTALL=OFF -DNSCTL_STATIC_ARCHIVES="$archives"
  compile build-release nsctl_cli
}

# The Debian packages that the compiler or the linker read from.
print_linked_packages() {
  { ninja -C build-release -t deps && cat build-release/link-inputs.d; } |
    grep -oE '(^| )/usr/[^ :]+\.(h|hpp|a|o)\b' | tr -d ' ' | sort -u | xargs realpath |
    grep -v "^$PWD/" | xargs dpkg-query -S | cut -d: -f1 | sort -u
}

# print_notices PACKAGE...: the copyright file of each, and the licences that those refer to.
print_notices() {
  local package copyrights=() licence
  echo "nsctl was built from these Debian packages. \`apt-get source\` gets the source of each."
  # The image holds the certificates.
  for package in "$@" ca-certificates; do
    dpkg-query -W -f '\n==== ${Package}, from ${source:Package} ${source:Version} ====\n\n' "$package"
    copyrights+=("/usr/share/doc/$package/copyright")
    cat "${copyrights[-1]}"
  done
  for licence in /usr/share/common-licenses/*; do
    if grep -qwF "$licence" "${copyrights[@]}"; then
      printf '\n==== %s ====\n\n' "$licence"
      cat "$licence"
    fi
  done
}

# print_spdx PROGRAM VERSION NAME URL PACKAGE...: an SPDX 2.3 document of what PROGRAM was built from.
# Debian's copyright files are not SPDX expressions, so it leaves the licences to the notices.
print_spdx() {
  dpkg-query -W -f '${Package} ${Version} ${Architecture} ${source:Package} ${source:Version}\n' "${@:5}" |
    jq --null-input --raw-input --arg sum "$(sha256sum <"$1" | cut -d' ' -f1)" --arg version "$2" \
      --arg name "$3" --arg url "${4%/}" --arg distro "$debian_release" '
      [inputs | split(" ") as [$package, $release, $arch, $source, $source_release] | {
        SPDXID: "SPDXRef-deb-\($package | gsub("\\+"; "-plus"))",
        name: $package,
        versionInfo: $release,
        supplier: "Organization: Debian",
        sourceInfo: "built package from: \($source) \($source_release)",
        downloadLocation: "NOASSERTION",
        filesAnalyzed: false,
        licenseComments: "See THIRD_PARTY_NOTICES.",
        externalRefs: [{
          referenceCategory: "PACKAGE-MANAGER",
          referenceType: "purl",
          referenceLocator: ("pkg:deb/debian/\($package | @uri)@\($release | @uri)" +
            "?arch=\($arch)&distro=\($distro)&upstream=\($source | @uri)")
        }]
      }] as $linked | {
        spdxVersion: "SPDX-2.3",
        dataLicense: "CC0-1.0",
        SPDXID: "SPDXRef-DOCUMENT",
        name: $name,
        documentNamespace: "\($url)/\($name)-\($sum)",
        creationInfo: {created: (now | todate), creators: ["Tool: nsctl-dev-\($version)"]},
        packages: ([{
          SPDXID: "SPDXRef-nsctl",
          name: "nsctl",
          versionInfo: $version,
          primaryPackagePurpose: "APPLICATION",
          downloadLocation: "\($url)/\($name).tar.gz",
          filesAnalyzed: false,
          packageFileName: "nsctl",
          checksums: [{algorithm: "SHA256", checksumValue: $sum}]
        }] + $linked),
        relationships: (
          [{spdxElementId: "SPDXRef-DOCUMENT", relationshipType: "DESCRIBES", relatedSpdxElement: "SPDXRef-nsctl"}] +
          [$linked[] | {spdxElementId: "SPDXRef-nsctl", relationshipType: "STATIC_LINK", relatedSpdxElement: .SPDXID}])
      }'
}

# print_man_page PROGRAM VERSION: the help of the program, and of each command that it completes.
print_man_page() {
  local command
  verbatim() {
    echo .nf
    sed -e 's/\\/\\e/g' -e 's/-/\\-/g' -e "s/'/\\\\(aq/g" -e 's/^\./\\\&./'
    echo .fi
  }
  printf '%s\n' ".TH NSCTL 1 \"\" \"nsctl $2\"" '.SH NAME' \
    'nsctl \- fast, safe deletion of Kubernetes namespaces' '.SH DESCRIPTION'
  "$1" --help | verbatim
  # shellcheck disable=SC2016 # The inner shell expands these.
  for command in $(bash -c 'source <("$0" completion bash); COMP_WORDS=(nsctl "") COMP_CWORD=1
    _nsctl; echo "${COMPREPLY[@]}"' "$1"); do
    echo ".SH \"NSCTL ${command^^}\""
    "$1" "$command" --help | verbatim
  done
}

# print_krew_manifest VERSION URL: one platform for each archive of that version in dist/.
print_krew_manifest() {
  local archive name architecture
  cat <<EOF
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: nsctl
spec:
  version: v$1
  shortDescription: Delete namespaces fast, and explain stuck ones
  description: |
    Deletes namespaces and their content, finalizes one only on proof that it
    is empty, and says exactly why one is stuck.
  platforms:
EOF
  for archive in dist/nsctl_"$1"_linux_*.tar.gz; do
    name=${archive#dist/}
    architecture=${name##*_}
    cat <<EOF
    - selector:
        matchLabels: {os: linux, arch: ${architecture%.tar.gz}}
      uri: "${2%/}/$name"
      sha256: "$(sha256sum <"$archive" | cut -d' ' -f1)"
      bin: nsctl
EOF
  done
}

# pack FOLDER NAMES: a tar file that says nothing of who made it, or under which umask.
pack() {
  tar -C "$1" -c --dereference --sort=name --owner=0 --group=0 --numeric-owner \
    --mode=u=rwX,go=rX "${@:2}"
}

# make_image WORK VERSION ARCHITECTURE: an OCI layout in WORK/image, from WORK/files.
make_image() {
  local root=$1/root image=$1/image:$2
  install -D "$1/files/nsctl" "$root/usr/bin/nsctl"
  install -D -m 644 -t "$root/usr/share/doc/nsctl" "$1/files/THIRD_PARTY_NOTICES"
  # Debian's own authorities: this machine's bundle may also hold private ones.
  mkdir -p "$root/etc/ssl/certs"
  awk 1 /usr/share/ca-certificates/mozilla/*.crt >"$root/etc/ssl/certs/ca-certificates.crt"
  pack "$root" etc usr >"$1/layer.tar"
  umoci init --layout "$1/image"
  umoci new --image "$image"
  umoci raw add-layer --image "$image" "$1/layer.tar"
  umoci config --image "$image" --os linux --architecture "$3" --config.user 65532:65532 \
    --config.env PATH=/usr/bin --config.entrypoint /usr/bin/nsctl --config.cmd run \
    --config.label org.opencontainers.image.title=nsctl \
    --config.label "org.opencontainers.image.version=$2"
  umoci gc --layout "$1/image"
}

# make_release [URL]
make_release() {
  local url=${1:-https://example.com/nsctl} work=build-release/release architecture version name
  [[ $# -le 1 && $url =~ ^https?://[^[:space:]\"\\]+$ ]] ||
    fail "release takes one argument, the http or https URL that will hold its files"
  command -v dpkg-query >/dev/null || fail "a release is made from Debian's packages, on Debian"
  architecture=$(dpkg --print-architecture)
  [[ $architecture =~ ^(amd64|arm64)$ ]] || fail "a release is for amd64 or arm64, not $architecture"
  install_packages "${build_packages[@]}" dpkg-dev jq umoci
  build_static_command

  rm -rf "$work"
  mkdir -p "$work/files/completions" dist
  local program=$work/files/nsctl shell listed packages
  strip -o "$program" build-release/bin/nsctl
  version=$("$program" --version | cut -d' ' -f2)
  name=nsctl_${version}_linux_$architecture
  for shell in bash zsh; do "$program" completion "$shell" >"$work/files/completions/nsctl.$shell"; done
  print_man_page "$program" "$version" >"$work/files/nsctl.1"
  listed=$(print_linked_packages)
  mapfile -t packages <<<"$listed"
  print_notices "${packages[@]}" >"$work/files/THIRD_PARTY_NOTICES"
  print_spdx "$program" "$version" "$name" "$url" "${packages[@]}" >"dist/$name.spdx.json"
  pack "$work/files" nsctl nsctl.1 completions THIRD_PARTY_NOTICES | gzip -n >"dist/$name.tar.gz"

  make_image "$work" "$version" "$architecture"
  pack "$work/image" oci-layout index.json blobs >"dist/$name.oci.tar"
  pack . --transform='s/^chart/nsctl/' chart | gzip -n >"dist/nsctl-$version.tgz"
  print_krew_manifest "$version" "$url" >dist/nsctl.yaml
  (cd dist && sha256sum nsctl_"$version"_* "nsctl-$version.tgz" nsctl.yaml >SHA256SUMS)
  ls -l dist
}
