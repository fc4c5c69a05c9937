#!/usr/bin/env bash
# Checks training over TCP across three network namespaces. A run must survive the death of an
# actor. After a link is cut, it must fail promptly and be able to resume.
# It needs root and iproute2: ./run exec scripts/check_network.sh
set -euo pipefail

# mpirun starts its daemons through this script, instead of ssh.
if [ "${1:-}" = enter ]; then
  exec ip netns exec "$2" unshare --uts sh -c "hostname $2; ${*:3}"
fi

script=$(realpath "$0")
work_dir=$(mktemp -d)
hosts=(muzero$$a muzero$$b muzero$$c)
switch=muzero$$s
clean_up() {
  for name in "${hosts[@]}" "$switch"; do
    ip netns pids "$name" | xargs -r kill -9
    ip netns delete "$name"
  done
  rm -rf "$work_dir"
}
trap clean_up EXIT
cd "$work_dir"

# As on a cluster, the launcher uses one network and MPI's messages use another.
networks=(control data)
for name in "${hosts[@]}" "$switch"; do ip netns add "$name" && ip -n "$name" link set lo up; done
for net in 0 1; do
  ip -n "$switch" link add "${networks[net]}-hub" up type bridge
  for i in 0 1 2; do
    ip -n "$switch" link add "port$net$i" master "${networks[net]}-hub" up type veth peer "${networks[net]}" netns "${hosts[i]}"
    ip -n "${hosts[i]}" address add "10.77.$net.$((i + 1))/24" dev "${networks[net]}"
    ip -n "${hosts[i]}" link set "${networks[net]}" up
  done
done

# Prints the latest env_steps in the metrics, with a leading 0.
logged_steps() { tail -n 2 run/metrics.jsonl 2>/dev/null | grep -om 1 '^{"env_steps": [0-9]*' | tr -dc 0-9 | sed 's/^/0/' || echo 0; }
wait_for_steps() {
  for _ in $(seq 600); do
    [ "$((10#$(logged_steps)))" -lt "$1" ] || return 0
    sleep 0.1
  done
  cat log
  return 1
}
launch() {
  ip netns exec "${hosts[0]}" unshare --uts sh -c 'hostname "$0"; exec "$@"' "${hosts[0]}" \
    mpirun --allow-run-as-root --bind-to none --host "$(IFS=,; echo "${hosts[*]}")" -n 3 "$@" \
    --prtemca plm_ssh_agent "$script enter" --prtemca plm_ssh_no_tree_spawn 1 --prtemca prte_if_include control \
    --mca pml ob1 --mca btl self,tcp --mca btl_tcp_if_include data \
    muzero train cartpole --out run --resume --threads 1 --set train.env_steps=1e9 --set metrics.every_steps=2000 --set checkpoint.seconds=1 >log 2>&1 &
  job=$!
}
# Prints the process id of the muzero rank on a host.
rank_pid() { pgrep --ns "$(ip netns pids "$1" | head -n 1)" --nslist net -x muzero; }

launch --with-ft ulfm
wait_for_steps 30000
kill -9 "$(rank_pid "${hosts[2]}")"
wait_for_steps 90000
kill -TERM "$(rank_pid "${hosts[0]}")"
wait $job || true
grep -a "rank 2, an actor, has died" log
grep -a "Interrupted at" log

launch
wait_for_steps 150000
ip -n "$switch" link set port12 down
SECONDS=0
if wait $job; then echo "The job did not fail." && exit 1; fi
grep -a "rank 2 has been silent" log
echo "The job ended $SECONDS s after the cut."
[ $SECONDS -le 30 ]
muzero train --resume run --env-steps 200000 2>/dev/null | grep "Trained to"
