#!/bin/sh
# Does for a tree of unpacked Debian packages what their install scripts would. The rest is in first-boot.sh.
# Usage: finish-server.sh ROOT
set -eu
umask 022
cd "$1"
chmod 755 .

# Debian 12's packages leave it to the installer to merge these into /usr.
for folder in bin sbin lib lib64; do
  if [ -L "$folder" ] || [ ! -d "$folder" ]; then continue; fi
  find "$folder" -type l | while read -r link; do [ ! -f "usr/$link" ] || rm "$link"; done
  mkdir -p "usr/$folder"
  cp -al --remove-destination "$folder/." "usr/$folder"
  rm -r "$folder"
  ln -s "usr/$folder" "$folder"
done
mkdir -p dev proc sys run tmp opt mnt srv usr/local/bin usr/local/sbin var/log/journal var/tmp etc/ssl/certs
chmod 1777 tmp var/tmp
rm -rf var/run var/lock usr/share/locale usr/share/man usr/share/info usr/share/doc
ln -s /run var/run
ln -s /run/lock var/lock

cp usr/share/base-passwd/passwd.master etc/passwd
cp usr/share/base-passwd/group.master etc/group
cp usr/share/libc-bin/nsswitch.conf usr/share/base-files/profile etc/
cp usr/share/openssh/sshd_config etc/ssh/
cat usr/share/ca-certificates/mozilla/*.crt >etc/ssl/certs/ca-certificates.crt
touch etc/fstab etc/environment etc/subuid etc/subgid
ln -sf mawk usr/bin/awk
ln -sf which.debianutils usr/bin/which
for kind in auth account password session; do echo "$kind required pam_unix.so" >"etc/pam.d/common-$kind"; done
cp etc/pam.d/common-session etc/pam.d/common-session-noninteractive

# The default list of data sources probes metadata addresses.
cat >etc/cloud/cloud.cfg.d/99-lab.cfg <<CONF
datasource_list: [NoCloud]
network: { config: disabled }
ssh_deletekeys: false
ssh_genkeytypes: [ed25519]
locale: false
CONF

inside() { env -i PATH=/usr/sbin:/usr/bin "$(command -v chroot)" . "$@"; }
inside ldconfig
inside sh -c 'python3 -m compileall -qq -j0 /usr/lib/python3.* /usr/lib/python3/dist-packages' || true
for unit in usr/lib/systemd/system/cloud-*.service; do
  if grep -q '^WantedBy=cloud-init.target' "$unit"; then inside systemctl --quiet enable "${unit##*/}"; fi
done
# These need the real kernel's consent.
for unit in console-getty.service getty-static.service sys-kernel-config.mount sys-kernel-debug.mount \
  sys-kernel-tracing.mount dev-hugepages.mount proc-sys-fs-binfmt_misc.automount systemd-binfmt.service \
  systemd-journald-audit.socket systemd-firstboot.service; do
  ln -s /dev/null "etc/systemd/system/$unit"
done
mkdir -p etc/systemd/journald.conf.d
printf '[Journal]\nSystemMaxUse=64M\nReadKMsg=no\nAudit=\n' >etc/systemd/journald.conf.d/lab.conf

# No file that the host can see may raise anyone's rights.
find . -type f -perm /6000 -exec chmod a-s {} +
