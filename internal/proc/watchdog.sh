# Reads "+GROUP" and "-GROUP" as process groups come and go. When its input ends, because the
# supervisor closed it or died, it kills what is left and removes the scratch directory.
# shellcheck shell=sh
marker=$1 scratch=$2 groups=' '
trap '' HUP INT QUIT TERM USR1 USR2 XCPU
while read -r line; do
	group=${line#?}
	case $line in
	+*) groups="$groups$group " ;;
	-*) groups="${groups%% "$group" *} ${groups#* "$group" }" ;;
	.) exit ;;
	esac
done
for group in $groups; do
	kill -s KILL -- "-$group"
done
# Those that left their group still carry the marker. Each may fork before it is killed.
for _ in 1 2 3 4 5 6 7 8 9 10; do
	files=$(grep -ls "$marker=" /proc/[0-9]*/environ)
	[ -n "$files" ] || break
	for file in $files; do
		file=${file#/proc/}
		kill -s KILL "${file%/environ}"
	done
done
[ -z "$scratch" ] || rm -rf -- "$scratch" || {
	sleep 1
	chmod -R u+rwX "$scratch"
	rm -rf -- "$scratch"
}
