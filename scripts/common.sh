# shellcheck shell=bash
# What the scripts share. Source it; do not run it.

# shellcheck disable=SC2034 # the scripts use these
build_packages=(g++ cmake ninja-build libboost-context-dev)
# shellcheck disable=SC2034
checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

say() { printf '%s\n' "$*" >&2; }

as_root() {
    if [[ $EUID -eq 0 ]]; then "$@"; else sudo "$@"; fi
}

# Installs those of the named Debian packages that are missing, and says which they are.
install_packages() {
    local package missing=()
    if ! command -v dpkg-query >/dev/null; then
        say "This is not Debian, so nothing is installed. The build needs the equivalents of: $*"
        return
    fi
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    [[ ${#missing[@]} -gt 0 ]] || return 0
    say "Installing Debian packages: ${missing[*]}"
    as_root apt-get update -qq >&2
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

install_test_packages() {
    install_packages "${build_packages[@]}" libstb-dev libbenchmark-dev libboost-fiber-dev
    # Debian 12 has Catch2 2, and later releases have Catch2 3 under another name.
    [[ -d /usr/include/catch2 ]] || install_packages "$(apt-cache pkgnames libcatch2-dev | grep . || echo catch2)"
}
