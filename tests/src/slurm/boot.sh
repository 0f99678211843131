#!/bin/sh -e
# The first process of the cluster's namespaces. When its input closes it ends, and the kernel kills all the others.
cd "$(dirname "$SLURM_CONF")"
hostname login
ip link set lo up
# With 127.0.0.1 as the only address, glibc's AI_ADDRCONFIG resolves no name.
ip address add 127.0.0.2/8 dev lo
echo "127.0.0.1 localhost login node1 node2" >hosts
mount --bind hosts /etc/hosts
# For the daemons' sockets and state, and for what killed ranks leave behind.
mount -t tmpfs -o mode=755 tmpfs /run
mount -t tmpfs tmpfs /dev/shm

mkdir -p /run/munge /run/slurm/state
mungekey --keyfile=/run/munge/key
munged --key-file=/run/munge/key --seed-file=/run/munge/seed --log-file=/run/munge/log
slurmctld
for node in node1 node2; do
    mkdir -p /run/slurm/$node/spool
    unshare --uts sh -ec "hostname $node; slurmd -N $node"
done
echo booted
# The shell stays, to reap orphans.
cat
