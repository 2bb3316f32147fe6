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
