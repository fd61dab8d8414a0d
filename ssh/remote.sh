# shellcheck shell=sh
# The functions that hrun calls on a host. They need only a POSIX shell and the usual tools.
#
#   PARENT/hrun-ssh-UID/VERSION/hrun              the program
#   PARENT/hrun-ssh-UID/VERSION/node.HOST.LABEL/  a node's private directory, while it runs

fail() {
	printf '%s\n' "$*"
	exit 1
}

# birth PID prints what tells a live process from every other that has had its id.
birth() {
	if [ -r /proc/self/stat ]; then
		{ read -r stat <"/proc/$1/stat"; } 2>/dev/null || return 0
		# shellcheck disable=SC2086 # the fields after the command's name
		set -- ${stat##*) }
		boot=
		{ read -r boot </proc/sys/kernel/random/boot_id; } 2>/dev/null
		[ "$1" = Z ] || echo "$boot:${20}"
	else
		LC_ALL=C TZ=UTC0 ps -o stat= -o lstart= -p "$1" | awk '$1 !~ /^Z/ { print $3 $4 "," $6 "," $5 }'
	fi
}

# alive PID BIRTH
alive() { [ -n "$2" ] && [ "$(birth "$1")" = "$2" ]; }

inode_and_time() { LC_ALL=C TZ=UTC0 stat -L -c '%i %z' "$@" || stat -L -f '%i %Fc' "$@"; }

# identify PATH... prints a line for each, up to the first that is missing: its inode and last change.
identify() {
	for path; do
		# Opening it makes NFS ask the server again.
		if [ -d "$path" ] || [ -f "$path" ]; then true <"$path"; fi
	done
	if lines=$(inode_and_time "$@"); then
		echo "$lines"
		return
	fi
	for path; do
		lines=$(inode_and_time "$path") || break
		echo "$lines"
	done
} 2>/dev/null

# tidy BASE removes what crashed nodes of this host have left, and versions unused for a day.
tidy() {
	for private in "$1"/*/"node.$(uname -n)".*; do
		[ -s "$private/owners" ] || continue
		while read -r pid born; do
			if alive "$pid" "$born"; then continue 2; fi
		done <"$private/owners"
		rm -rf "$private"
	done
	for version in "$1"/*; do
		# On a shared home, another host may be running it.
		for private in "$version"/node.*; do
			if [ -e "$private/owners" ]; then continue 2; fi
		done
		find "$version" -prune -type d -mtime +0 -exec rm -rf {} \;
	done
}

# stage PARENT VERSION LABEL makes a node's private directory where programs can run, and prints it.
stage() {
	umask 077
	case $1 in
	cache) parent=${XDG_CACHE_HOME:-$HOME/.cache} ;;
	tmp) parent=${TMPDIR:-/tmp} ;;
	/*) parent=$1 ;;
	*) parent=$HOME/$1 ;;
	esac
	base=$parent/hrun-ssh-$(id -u)
	mkdir -p "$base" || exit
	# shellcheck disable=SC3067 # every sh in use has -O
	if [ -L "$base" ] || [ ! -O "$base" ]; then fail "$base is not your own directory"; fi
	chmod 700 "$base" || exit
	own=$base/$2/node.$(uname -n).$3
	mkdir -p "$own" || exit
	if ! { echo "$$ $(birth $$)" >"$own/owners" && echo '#!/bin/sh' >"$own/probe" && chmod 700 "$own/probe"; }; then
		rm -rf "$own"
		exit 1
	fi
	if ! "$own/probe" 2>/dev/null; then
		rm -rf "$own"
		rmdir "$base/$2" "$base" 2>/dev/null
		fail "programs cannot run in $parent (is it mounted noexec?)"
	fi
	rm "$own/probe"
	tidy "$base" >/dev/null 2>&1
	cd -P "$own" && pwd -P
}

# runs PROGRAM SIZE
runs() {
	true <"${1%/*}" # makes NFS forget that it was missing
	[ -f "$1" ] || return
	[ $(($(wc -c <"$1"))) = "$2" ] || fail "$1 is incomplete"
	"$1" --version >/dev/null
	status=$?
	[ $status -lt 126 ] || fail "$1 does not run here (status $status)"
}

# install UPLOAD PROGRAM SIZE never replaces a sound copy, which other hosts may be running over NFS.
install() {
	chmod 700 "$1" && runs "$1" "$3" || exit
	ln "$1" "$2" 2>/dev/null || (runs "$2" "$3") >/dev/null 2>&1 || mv -f "$1" "$2" || exit
	rm -f "$1"
}

# keep PRIVATE LOG COMMAND... runs the node, prints its pid and birth, and cleans up after it. The end of
# a log in PRIVATE goes to descriptor 9.
keep() {
	private=$1 log=$2
	shift 2
	if command -v setsid >/dev/null; then set -- setsid "$@"; fi
	# shellcheck disable=SC2094 # held open, it outlasts a survey that removes the directory
	exec 7>>"$log" 8<"$log"
	"$@" >&7 2>&7 7>&- 8<&- 9>&- &
	node=$!
	trap '' HUP INT TERM PIPE
	echo "$node $(birth $node)" | tee -a "$private/owners"
	exec >/dev/null
	wait $node || echo "hrun: the node ended with status $?" >&7
	last=$(tail -c 65536 <&8)
	exec 7>&- 8<&-
	rm -rf "$private"
	[ -z "$last" ] || printf '%s\n' "$last" >&9
}

# start PRIVATE PROGRAM TICKET LOG VARIABLE... prints the node's pid and birth.
start() {
	private=$1 program=$2 ticket=$3 log=$4
	shift 4
	[ -r "$ticket" ] || fail "it cannot read $ticket; does it share that filesystem?"
	(umask 077 && : >>"$log") || exit
	if [ "$log" = "$private/log" ]; then chmod 600 "$ticket" || exit; else exec 9>/dev/null; fi
	# shellcheck disable=SC2163 # each is NAME=VALUE
	export "$@"
	exec 2>/dev/null
	keep "$private" "$log" "$program" node "$ticket" &
}

# survey [PID BIRTH PRIVATE]... prints "running" or "ended" for each node.
survey() {
	while [ $# -gt 0 ]; do
		if alive "$1" "$2"; then
			echo running
		else
			rm -rf "$3" 2>/dev/null
			echo ended
		fi
		shift 3
	done
}

# signal NAME [PID BIRTH PRIVATE]... signals each node's process group or, without setsid, the node.
signal() {
	name=$1
	shift
	while [ $# -gt 0 ]; do
		if alive "$1" "$2"; then kill -s "$name" -- "-$1" || kill -s "$name" "$1"; fi
		shift 3
	done 2>/dev/null
}

# stop SECONDS [PID BIRTH PRIVATE]... ends the nodes, by force after that long, and surveys them.
stop() {
	grace=$1
	shift
	for name in TERM KILL; do
		signal $name "$@"
		deadline=$(($(date +%s) + grace))
		while [ "$(date +%s)" -le $deadline ]; do
			case $(survey "$@") in
			*running*) sleep 0.1 2>/dev/null || sleep 1 ;;
			*) break 2 ;;
			esac
		done
	done
	survey "$@"
}
