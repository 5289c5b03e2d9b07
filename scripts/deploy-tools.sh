#!/usr/bin/env bash
# Prints the folder of the programs that test/deploy runs, after installing them if they are missing.
set -euo pipefail

packages=(kubernetes-server=1.34 kubernetes-client=1.34 etcd=3 kustomize=5 docker-compose=5 nodejs=24)
prefix="${XDG_CACHE_HOME:-$HOME/.cache}/landfall/deploy-tools"

need() {
  command -v "$1" >/dev/null && return
  echo "$2" >&2
  exit 1
}

install_from_conda() {
  need micromamba "These checks install their tools with micromamba. Put it on PATH."
  echo "Installing ${packages[*]} from conda-forge into $prefix. This happens once."
  rm -rf "$prefix"
  micromamba create -qy -p "$prefix" --override-channels -c conda-forge "${packages[@]}"
  # Written last, so that an interrupted or outdated install is made again.
  echo "${packages[*]}" >"$prefix/installed"
}

# conda-forge's prometheus lacks promtool. Debian's is only unpacked, which needs no root and starts no server.
unpack_promtool() (
  need apt-get "These checks need promtool, which comes with Prometheus. Put it on PATH."
  echo "Unpacking promtool from apt into $prefix. This happens once."
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  cd "$work"
  mkdir -p lists/partial cache
  apt=(apt-get -qq -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work/cache" -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update
  # Newer releases give it a package of its own.
  "${apt[@]}" download promtool 2>/dev/null || "${apt[@]}" download prometheus
  dpkg-deb --extract ./*.deb unpacked
  mv unpacked/usr/bin/promtool "$prefix/bin/"
)

[[ $(cat "$prefix/installed" 2>/dev/null) == "${packages[*]}" ]] || install_from_conda >&2
if [[ ! -x $prefix/bin/promtool ]]; then
  if found=$(command -v promtool); then ln -sf "$found" "$prefix/bin/"; else unpack_promtool >&2; fi
fi
echo "$prefix/bin"
