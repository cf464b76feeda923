#!/usr/bin/env bash
# This user's one Ray node on this host. Unlike `ray stop`, it never ends a Ray that it did not start.
#   node.sh ray start OPTION...   replace the node, and return once the new one is up
#   node.sh stop                  end it
set -euo pipefail
[ $# -gt 0 ] || { echo "usage: node.sh ray start OPTION... | node.sh stop" >&2; exit 2; }

mkdir -p ~/.rso-ray
state=~/.rso-ray/$HOSTNAME  # hosts may share a home

# The node holds the lock for as long as it lives, so a stale process id is never used.
exec 9>>"$state.pid"
if ! flock --nonblock 9; then
  kill "$(cat "$state.pid")"
  flock --timeout 120 9
fi
[ "$1" != stop ] || exit 0

export RAY_worker_niceness=0                           # or solvers inherit 15
export RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:1  # Ray reports even that statistics are off
read -r _ _ address _ <<<"${SSH_CONNECTION-}"          # where we were reached; Ray would take the default route's
: >"$state.log"
setsid "$@" ${address:+"--node-ip-address=$address"} --block >>"$state.log" 2>&1 </dev/null &
echo $! >"$state.pid"
until grep -q "Ray runtime started" "$state.log"; do
  kill -0 $! 2>/dev/null || { cat "$state.log" >&2; exit 1; }
  sleep 0.5
done
