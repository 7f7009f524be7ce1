#!/bin/bash
# A throwaway Slurm, for root:  minislurm.sh start DIR [NODES] | run DIR COMMAND... | stop DIR
# DIR, which must be short and absolute, holds all state. Everything runs in a network namespace with only a loopback.
set -eu
dir=$2
host=$(hostname -s)
export SLURM_CONF=$dir/slurm.conf

inside() {
    nsenter -t "$(cat "$dir/munged.pid")" -n "$@"
}

configure() {
    cat <<END
ClusterName=mini
SlurmctldHost=$host(127.0.0.1)
SlurmctldPort=16817
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$dir/munge.sock,cred_expire=5
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool-%n
TmpFS=$dir/tmp-%n
SlurmctldPidFile=$dir/slurmctld.pid
SlurmdPidFile=$dir/slurmd-%n.pid
SlurmctldLogFile=$dir/slurmctld.log
SlurmdLogFile=$dir/slurmd-%n.log
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
ReturnToService=2
KillWait=5
KillOnBadExit=1
END
    local port=17000
    for node; do
        mkdir -p "$dir/spool-$node" "$dir/tmp-$node"
        port=$((port + 1))
        echo "NodeName=$node NodeHostname=$host NodeAddr=127.0.0.1 Port=$port CPUs=4 RealMemory=4000"
    done
    echo "PartitionName=p Nodes=ALL Default=YES State=UP"
}

start() {
    local nodes=("$host") # so that mpirun takes the first node for its own, as on a real cluster
    for i in $(seq 2 "$1"); do
        nodes+=("n$i")
    done
    mkdir -p "$dir/state"
    chmod 755 "$dir"
    (umask 077 && head -c 1024 /dev/urandom >"$dir/munge.key")
    configure "${nodes[@]}" >"$SLURM_CONF"
    # getaddrinfo wants one IPv4 address besides 127.0.0.1.
    unshare -n sh -c "ip link set lo up; ip addr add 127.0.0.2/8 dev lo; exec munged --key-file=$dir/munge.key \
        --socket=$dir/munge.sock --pid-file=$dir/munged.pid --log-file=$dir/munged.log --seed-file=$dir/munge.seed"
    inside slurmctld -c
    for node in "${nodes[@]}"; do
        inside slurmd -N "$node"
    done
    for _ in $(seq 100); do
        [ "$(inside sinfo -h -N -o %T | grep -cx idle)" != "$1" ] || return 0
        sleep 0.2
    done
    echo "the nodes did not come up; see $dir/*.log" >&2
    return 1
}

stop() {
    inside timeout 5 scancel --partition=p || true
    for _ in $(seq 50); do
        [ -n "$(inside timeout 2 squeue -h)" ] || break
        sleep 0.2
    done
    for file in "$dir"/slurmd-*.pid "$dir/slurmctld.pid" "$dir/munged.pid"; do
        [ -s "$file" ] || continue
        pid=$(cat "$file")
        grep -qsxE 'slurmd|slurmctld|munged' "/proc/$pid/comm" || continue
        kill "$pid"
        for _ in $(seq 100); do
            grep -qs '^State:.[^Z]' "/proc/$pid/status" || continue 2
            sleep 0.1
        done
        kill -9 "$pid"
    done
}

case $1 in
start) start "${3:-1}" ;;
stop) stop ;;
run)
    shift 2
    # Open MPI skips the loopback unless told, and its shared memory crashes across nodes that are really one host.
    export OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_btl_tcp_if_include=lo OMPI_MCA_btl=self,tcp
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    inside "$@"
    ;;
esac
