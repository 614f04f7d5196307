# shellcheck shell=bash
# Sourced by other scripts: apt with a state of its own, so that any user can fetch packages of any
# suite and architecture. The mirrors are those that the system's apt uses.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/bootbench

# shellcheck source=scripts/say.sh
. "$(dirname "${BASH_SOURCE[0]}")/say.sh"

# A field of /etc/os-release.
os_release() {
    sed -n "s/^$1=//p" /etc/os-release | tr -d '"'
}

own_suite() {
    os_release UBUNTU_CODENAME | grep . || os_release VERSION_CODENAME
}

# Holds the lock NAME until the script ends.
lock() {
    local descriptor
    mkdir -p "$cache/locks"
    exec {descriptor}>"$cache/locks/$1"
    flock "$descriptor"
}

# Prints sources.list lines for SUITE, with its updates if it is the system's own. COMPONENT is
# added to main.
sources_for() {
    local suite=$1 own uri release component
    own=$(own_suite)
    # shellcheck disable=SC2016 # These are apt's variables.
    apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE) $(COMPONENT)' \
        'Created-By: Packages' | sort -u | while read -r uri release component; do
        [ "$component" = main ] || continue
        case $release in
        "$own" | stable | testing | unstable | sid)
            if [ "$suite" = "$own" ]; then
                echo "deb $uri $release main ${2:-}"
            else
                echo "deb $uri $suite main ${2:-}"
            fi
            ;;
        "$own"-updates | "$own"-security)
            [ "$suite" != "$own" ] || echo "deb $uri $release main"
            ;;
        esac
    done
}

# Sets up `private apt-get` and `private apt-cache` for SUITE, ARCH and perhaps a COMPONENT, with
# lists at most a day old.
use_archive() {
    local suite=$1 arch=$2 state
    command -v apt-get >/dev/null || die 7 "this needs apt, as on Debian and Ubuntu"
    state=$cache/apt/$suite-$arch${3:+-$3}
    apt_options=(
        "-oDir::State::Lists=$state/lists" "-oDir::State::status=$state/status"
        "-oDir::Cache=$state/cache" "-oDir::Cache::pkgcache=pkgcache.bin"
        "-oDir::Etc::SourceList=$state/sources.list" "-oDir::Etc::SourceParts=$state/none"
        "-oDir::Etc::Preferences=$state/status" "-oDir::Etc::PreferencesParts=$state/none"
        "-oAPT::Architecture=$arch" "-oAPT::Architectures=$arch" "-oAPT::Default-Release="
        "-oAPT::Sandbox::User=$(id -un)" "-oAcquire::Languages=none" "-oAcquire::Retries=3"
        "-oAcquire::GzipIndexes=false" "-c=$state/apt.conf"
    )
    lock "apt-$suite-$arch"
    [ -z "$(find "$state/updated" -mtime -1 2>/dev/null)" ] || return 0
    mkdir -p "$state/lists/partial" "$state/cache" "$state/none"
    : >"$state/status"
    # The system's hooks and extra indexes belong to the system's state.
    printf '#clear %s;\n' APT::Update::Pre-Invoke APT::Update::Post-Invoke \
        APT::Update::Post-Invoke-Success \
        Acquire::IndexTargets::deb::{Contents-deb,DEP-11,CNF} >"$state/apt.conf"
    sources_for "$suite" "${3:-}" >"$state/sources.list"
    [ -s "$state/sources.list" ] || die 7 "apt's sources name no mirror of this system's own release"
    say "reading the package lists of $suite for $arch"
    private apt-get -qq --error-on=any update >&2 ||
        die 7 "cannot read $suite for $arch from apt's mirrors; check the name and the network"
    touch "$state/updated"
}

private() {
    local program=$1
    shift
    "$program" "${apt_options[@]}" "$@"
}

# Prints the names of the packages that PACKAGE depends on.
dependencies_of() {
    LC_ALL=C private apt-cache depends "$1" | sed -n 's/^ *\(Pre\)\?Depends: \([^<]*\)$/\2/p'
}

# Downloads PACKAGE... into FOLDER.
download_into() {
    local folder=$1
    shift
    say "downloading $*"
    mkdir -p "$folder"
    (cd "$folder" && private apt-get -qq download "$@" >&2) ||
        die 7 "the download failed; check the network, or remove $cache/apt to read the lists again"
}
