#!/bin/sh
# The mapper of hrun doctor. It prints what its machine is like, as HOST, NAME and VALUE with tabs between.
# Its working directory is a private one in the node's scratch space.
host=$(uname -n)
say() { printf '%s\t%s\t%s\n' "$host" "$1" "$2"; }

say pe "${SGE_TASK_ID:+${PE-}}"
say cores "${NSLOTS:-${SLURM_CPUS_ON_NODE-}}"
# shellcheck disable=SC3045 # Every sh in use has it.
say address-space "$(ulimit -v)"
say slurm-memory "${SLURM_MEM_PER_NODE-}"
say scratch "${PWD%/hrun-*-scratch-*}"
say scratch-type "$(stat -f -c %T . 2>/dev/null)"
say scratch-free "$(df -Pk . | awk 'NR == 2 { print $4 }')"

index=0
while marker=$(printenv "DOCTOR_MARKER_$index"); do
	[ -e "$marker" ] || say unseen "$index"
	index=$((index + 1))
done

# Holding the slot leaves the other maps to other machines. Opening the file gets past NFS's caches.
[ -e "$DOCTOR_GATE" ] || sleep 3
while [ -n "$(cat "$DOCTOR_GATE" 2>/dev/null)" ] && [ $((waited += 1)) -le 120 ]; do sleep 1; done
