# shellcheck shell=bash
# Sourced by the other scripts.

set -euo pipefail
unset CDPATH

# shellcheck disable=SC2034
checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# The scripts change directory, so a relative path would not last.
PG_CONFIG=${PG_CONFIG:-pg_config}
[[ $PG_CONFIG != */* || $PG_CONFIG == /* ]] || PG_CONFIG=$PWD/$PG_CONFIG
export PG_CONFIG

say() { printf '%s\n' "$*" >&2; }
die() { say "error: $*"; exit 1; }
have() { command -v "$1" >/dev/null; }
cpu_count() { getconf _NPROCESSORS_ONLN; }

# Shows a command's output only if it fails.
quietly() {
	local output
	output=$("$@" 2>&1) || { say "$output"; return 1; }
}

# PostgreSQL refuses to run as root. "nobody", unlike "postgres", cannot reach a system cluster.
as_server_user() {
	if ((EUID == 0)); then
		setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups -- "$@"
	else
		"$@"
	fi
}

make_server_user_directory() {
	mkdir -m 700 "$1"
	((EUID != 0)) || chown nobody "$1"
}

major_version() { "$PG_CONFIG" --version | sed -E 's/^PostgreSQL ([0-9]+).*/\1/'; }

# The names of the pg_regress tests and isolation specs, for TESTS.
regress_and_specs() { basename -a "$checkout"/{sql/*.sql,test/specs/*.spec} | sed 's/\.[a-z]*$//' | xargs; }

# cache_compilations DIRECTORY: later builds compile a file only if its text or its flags are new.
# Each build is of a fresh copy, so neither its path nor the age of its files may count.
cache_compilations() {
	"$checkout/scripts/install-packages" cache
	export PATH=/usr/lib/ccache:$PATH CCACHE_DIR=${CCACHE_DIR:-$1} CCACHE_NOHASHDIR=1
	export CCACHE_SLOPPINESS=include_file_mtime,include_file_ctime
}

# Where the servers go that are no packages of the system's.
postgres_directory() {
	if ((EUID == 0)); then
		echo "${INCMODEL_POSTGRES_DIR:-/opt/incmodel}"
	else
		echo "${INCMODEL_POSTGRES_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/incmodel}"
	fi
}

# clang_runtime NAME SUFFIX: the path of one of clang's libraries, which some builds name by processor.
clang_runtime() {
	local path
	path=$(clang "-print-file-name=libclang_rt.$1.$2")
	[[ -f $path ]] || path=$(clang "-print-file-name=libclang_rt.$1-$(uname -m).$2")
	echo "$path"
}

# A binary distribution may name a compiler that only its build machine had.
choose_compiler() {
	local recorded bindir
	recorded=$("$PG_CONFIG" --cc)
	bindir=$("$PG_CONFIG" --bindir)
	if have "${recorded%% *}"; then
		echo "$recorded"
	elif [[ -x $bindir/$recorded ]]; then
		echo "$bindir/$recorded"
	else
		echo cc
	fi
}

# build_copy COPY DESTDIR: builds a new copy of the checkout, and installs it.
build_copy() {
	mkdir "$1"
	tar -C "$checkout" -cf - --exclude=./.git --exclude=./results --exclude=./dist \
		--exclude=./client/incmodel --exclude='*.o' --exclude='*.so' --exclude='*.bc' . |
		tar -C "$1" -xmf - --no-same-owner
	chmod -R u+w,a+rX "$1"

	# The flags of a calling make are not for this one. JIT bitcode would only double the build time.
	MAKEFLAGS='' make -s --no-print-directory -C "$1" -j "$(cpu_count)" install \
		PG_CONFIG="$PG_CONFIG" CC="${CC:-$(choose_compiler)}" with_llvm=no DESTDIR="$2" >&2
}
