# shellcheck shell=sh
# Starts a service now and at every boot, or fails with its last words.
start_service() {
  until [ -S /run/systemd/private ]; do sleep 0.02; done
  mkdir -p /etc/systemd/system/multi-user.target.wants
  ln -sf "../$1.service" /etc/systemd/system/multi-user.target.wants/
  # A system of the machine's own may have a unit of that name, which systemd has loaded already.
  [ ! -d /opt/slipway/bin ] || systemctl daemon-reload
  systemctl start "$1" || { journalctl --unit "$1" --lines 5 --output cat --no-pager >&2; exit 1; }
}

can_hold_overlays() (
  mkdir -p /var/lib/slipway/trial && cd /var/lib/slipway/trial && mkdir -p lower upper work root
  layers=lowerdir=lower,upperdir=upper,workdir=work
  { mount -t overlay overlay -o $layers root || mount -t overlay overlay -o $layers,userxattr root; } && umount root
)

# Older ZFS and eCryptfs cannot hold overlays. Plain copies are slower, but work anywhere.
choose_snapshotter() {
  can_hold_overlays 2>/dev/null || sed -i 's/^snapshotter = "overlayfs"$/snapshotter = "native"/' /etc/containerd/config.toml
}
