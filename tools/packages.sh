# shellcheck shell=bash
# The system packages that each script needs, and the one way to install them. Source it.

# Debian 12's default Boost is too old. Later releases need no version in the name.
boost=
if grep -qsx 'VERSION_CODENAME=bookworm' /etc/os-release; then boost=1.81; fi

# shellcheck disable=SC2034  # The scripts that source this file use the lists.
{
  build_packages=(
    g++ cmake ninja-build ccache
    librocksdb-dev nlohmann-json3-dev libssl-dev libfmt-dev libutf8proc-dev libxxhash-dev libnats-dev
    zlib1g-dev libzstd-dev libgoogle-perftools-dev
    "libboost$boost-dev" "libboost-"{json,program-options,url}"$boost-dev"
  )
  demo_packages=(jq)
  go_packages=(golang-go golang-golang-x-mod-dev)
  test_packages=(libgtest-dev libgmock-dev libhiredis-dev libsqlite3-dev curl nats-server openssl prometheus "${go_packages[@]}" "${demo_packages[@]}")
  browser_packages=(chromium firefox-esr fonts-nanum)
  test_packages+=(zsh man-db groff-base dpkg-dev file) # For the completions, the manual page and the .deb.
  test_packages+=(tmux bubblewrap)                     # For agents in panes and in sandboxes.
  test_packages+=(apprise)                             # For notices.
  test_packages+=(faketime zstd)                       # For wrong clocks, and for compressed imports.
  test_packages+=(python3-pip python3-setuptools python3-wheel) # For the Python package.
  bench_packages=(python3 sqlite3 postgresql)
  python_lint_packages=(flake8 mypy)
  fuzz_packages=(clang-19 libclang-rt-19-dev)
  lint_packages=(clang-format-19 clang-tidy-19 shellcheck)
}

# Runs as root. While policy-rc.d refuses, no package starts a service. A machine's own policy is left alone.
apt_install() {
  set -e
  local policy=/usr/sbin/policy-rc.d
  if [[ ! -e $policy && ! -L $policy ]]; then
    trap 'rm -f /usr/sbin/policy-rc.d' EXIT
    printf '#!/bin/sh\nexit 101\n' >"$policy"
    chmod 755 "$policy"
  fi
  export DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1
  # One unreachable source fails the update, though the others may hold all that is needed.
  apt-get update -qq || true
  apt-get install -qq --no-install-recommends -o DPkg::Lock::Timeout=120 "$@"
}

# Installs those of the named packages that are missing.
install_missing() {
  if ! command -v apt-get >/dev/null; then
    echo "There is no apt here. If a step fails, install your system's equivalents of: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "There is no sudo here. As root, run: apt-get install --no-install-recommends ${missing[*]}" >&2
      return 1
    fi
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" bash -c "$(declare -f apt_install); apt_install \"\$@\"" install "${missing[@]}" </dev/null
}
