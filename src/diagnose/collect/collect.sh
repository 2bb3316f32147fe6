#!/bin/sh
# Prints a machine's evidence, each file after a line "MARK LIMIT PATH". It writes nothing, as the disk may be full.
# Usage: collect.sh MARK core|full ROLE [WHAT NAME HOST PORT]...
# The rules read only the core, which comes first in case time runs out.
# shellcheck disable=SC2016 # for inner shells
mark=$1 depth=$2 role=$3
shift 3
export LC_ALL=C TZ=UTC PATH=/opt/slipway/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
units='containerd kubelet haproxy slipway-keepalived slipway-boot slipway-bundle cloud-final'
for unit in slipway-ingress-ipv4 slipway-ingress-ipv6; do [ ! -e /etc/systemd/system/$unit.service ] || units="$units $unit"; done
if [ -d /etc/kubernetes/certs ]; then units="$units etcd docker"; fi # aks-engine's
limit=131072 lines=400
if [ "$depth" = full ]; then limit=524288 lines=4000; fi

begin() { printf '\n%s %s %s\n' "$mark" "$limit" "$1"; }
within() {
  timeout -k 1 10 "$@" 2>&1
  [ $? != 124 ] || echo '[timed out]'
}
# One byte more than the limit tells that the file has been cut.
report() {
  begin "$1"
  shift
  within "$@" | tail -c $((limit + 1))
}
copy() { if [ -f "$2" ]; then begin "$1" && tail -c $((limit + 1)) "$2" 2>&1; fi; }
journal() { report "journals/$1.log" journalctl --quiet --no-pager --output short-iso --lines $lines --unit "$1"; }

probe() {
  host=$3
  case $host in *:*) host="[$host]" ;; esac
  if [ "$1" != etcd-peer ] && said=$(curl -qskS --noproxy '*' -m 6 -o /dev/null -w '%{http_code}' "https://$host:$4/readyz" 2>&1); then
    echo "$* answers: $said"
  # The kernel completes a connection however busy the server is.
  elif refusal=$(timeout 3 bash -c ': <>"/dev/tcp/$0/$1"' "$3" "$4" 2>&1); then
    echo "$* open"
  else
    refusal=${refusal##*: }
    echo "$* closed: ${refusal:-no answer}"
  fi
}

containers() {
  for link in /var/log/containers/*_kube-system_*.log; do
    log=$(readlink "$link") || continue
    id=${link##*-} status=
    read -r status 2>/dev/null <"/var/lib/containerd/io.containerd.grpc.v1.cri/containers/${id%.log}/status"
    echo "${log#/var/log/} $status"
  done
}

core() {
  begin clock.txt
  date +%s
  # shellcheck disable=SC2086 # a list
  states=$(within systemctl show -p Id,LoadState,ActiveState,SubState,Result,NRestarts,ExecStart $units)
  begin units.txt
  echo "$states"
  set -- /var /etc/kubernetes /opt/slipway /run /var/lib/containerd /var/lib/etcd /var/lib/kubelet /var/log /var/log/pods
  for folder; do
    shift
    if [ -d "$folder" ]; then set -- "$@" "$folder"; fi
  done
  report disks.txt df -k --output=file,size,avail,itotal,iavail,target "$@"
  known=$(containers)
  begin containers.txt
  echo "$known"
  echo "$known" | while read -r log status; do
    case $depth$status in core*'"ExitCode":0,'*) ;; *) copy "$log" "/var/log/$log" ;; esac
  done
  for unit in $units; do
    case $states in *"Id=$unit.service"?"LoadState=not-found"*) ;; *) journal "$unit" ;; esac
  done
  for file in /etc/kubernetes/manifests/*; do copy "manifests/${file##*/}" "$file"; done
  for file in /etc/cni/net.d/*; do copy "cni/${file##*/}" "$file"; done
  copy config/kubeadm-flags.env /var/lib/kubelet/kubeadm-flags.env
  # Certificates only. Their keys never leave the machine.
  begin certificates.txt
  set -- /dev/null
  for file in /etc/kubernetes/pki/*.crt /etc/kubernetes/pki/etcd/*.crt /etc/kubernetes/*.conf /etc/kubernetes/certs/*.crt \
    /var/lib/kubelet/pki/kubelet.crt /var/lib/kubelet/pki/kubelet-*-current.pem; do
    if [ -f "$file" ]; then set -- "$@" "$file"; fi
  done
  awk 'FNR == 1 { print "file " FILENAME; inside = 0 } /^-----BEGIN/ { inside = /CERTIFICATE/ }
    inside || /client-certificate-data:/ { print } /^-----END/ { inside = 0 }' "$@"
  devices=$(stat -L -c '%A %n' /dev/isgx /dev/sgx* /dev/sgx/* /dev/nvidia* 2>/dev/null)
  if [ -n "$devices" ]; then begin device-files.txt && echo "$devices"; fi
  copy drivers.txt /run/slipway/devices.txt
  report network/addresses.txt ip -oneline address
  report network/sockets.txt ss -ltnup
  if [ "$role" != worker ] || [ "$depth" = full ]; then
    report network/nftables.txt nft list ruleset
    report network/iptables.txt iptables-save
  fi
  if [ -S /run/containerd/containerd.sock ]; then report images.txt ctr --connect-timeout 3s -n k8s.io images list -q; fi
}

full() {
  report system.txt sh -c 'uname -a; cat /etc/os-release /proc/loadavg /proc/meminfo /proc/pressure/*; ls -l /opt/slipway /opt/cni/bin'
  report failed-units.txt systemctl --failed --no-pager
  # Names only, as arguments may hold anyone's secrets.
  report processes.txt ps -eo pid,ppid,user,stat,pcpu,rss,etime,comm
  report file-systems.txt df -lk --output
  report network/routes.txt sh -c 'ip route show table all; ip rule; ip neighbour; ip -details link'
  copy network/resolv.conf /etc/resolv.conf
  copy network/hosts /etc/hosts
  copy config/kubelet.yaml /var/lib/kubelet/config.yaml
  copy config/kubeadm.yaml /etc/kubernetes/slipway/kubeadm.yaml
  copy config/keepalived.conf /etc/kubernetes/slipway/keepalived.conf
  copy config/containerd.toml /etc/containerd/config.toml
  if [ "$role" = balancer ]; then copy config/haproxy.cfg /etc/haproxy/haproxy.cfg; fi
  if [ -S /run/containerd/containerd.sock ]; then
    report containerd.txt sh -c 'for what in containers tasks; do ctr --connect-timeout 3s -n k8s.io $what list; done'
  fi
  copy journals/cloud-init.log /var/log/cloud-init-output.log
  copy journals/cluster-provision.log /var/log/azure/cluster-provision.log
  copy journals/driver-install.log /var/log/slipway-driver.log
  copy config/kubelet.env /etc/default/kubelet
  report journals/warnings.log journalctl --quiet --no-pager --output short-iso --lines 1000 --boot --priority warning
  # Those of containers that are gone, or that the list above missed.
  for file in /var/log/pods/kube-system_*/*/*.log; do
    case $known in *"${file#/var/log/} "*) ;; *) copy "${file#/var/log/}" "$file" ;; esac
  done
}

probes() {
  begin probes.txt
  while [ $# -ge 4 ]; do
    probe "$1" "$2" "$3" "$4" &
    shift 4
  done
  wait
}

# The shell reads this script from standard input, which no command may take from it.
{
  core
  probes "$@"
  if [ "$depth" = full ]; then full; fi
  begin end
} </dev/null
