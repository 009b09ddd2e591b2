#!/usr/bin/env bash
# A fit across two hosts, which are network namespaces with a folder and a cache each. One rank is
# killed, and the fit is resumed. Needs root and iproute2; takes the flags of `gcn fit`.
set -euo pipefail
work=$(mktemp -d)
trap 'for n in 0 1; do ip netns pids gcn$n | xargs -r kill -9; ip netns delete gcn$n; done; rm -r "$work"' EXIT

for n in 0 1; do ip netns add gcn$n; mkdir "$work/$n"; done
ip link add veth0 netns gcn0 type veth peer name veth1 netns gcn1
for n in 0 1; do
    ip -n gcn$n address add "10.77.0.$((n + 1))/24" dev veth$n
    ip -n gcn$n link set veth$n up
    ip -n gcn$n link set lo up
done

host() {
    local n=$1
    shift
    cd "$work/$n"
    GLOO_SOCKET_IFNAME=veth$n GCN_CACHE_DIR=cache ip netns exec gcn$n torchrun --nnodes 2 \
        --nproc-per-node 1 --node-rank "$n" --master-addr 10.77.0.1 --master-port 29500 \
        -m gcn_lightning fit --trainer.num_nodes 2 --trainer.devices 1 --data.cache true "$@"
}

endless=(--trainer.max_epochs 100000 --early_stopping.patience 100000)
host 0 "$@" "${endless[@]}" >"$work/log0" 2>&1 &
first=$!
host 1 "$@" "${endless[@]}" >"$work/log1" 2>&1 &
last=$work/0/checkpoints/version_0/last.ckpt
until [ -e "$last" ]; do kill -0 $first || { cat "$work"/log?; exit 1; }; sleep 0.2; done
sleep 3
ip netns pids gcn1 | xargs kill -9
SECONDS=0
wait $first || echo "Host 0 ended with status $? after $SECONDS s: $(grep -o 'gcn: .*' "$work/log0")"

cp "$last" "$work/0/"
cp "$last" "$work/1/"
resume=(--ckpt_path last.ckpt --early_stopping.patience 5)
host 1 "$@" "${resume[@]}" >"$work/log1" 2>&1 &
second=$!
(host 0 "$@" "${resume[@]}")
wait $second
echo "Host 1 holds: $(ls "$work/1" | xargs)"
