#!/bin/bash
# Runs the real installer: install, upgrade, a release that does not start, rollback and removal.
# It needs root and the package index. All that it changes lies in overlays that end with it.
set -euo pipefail
if [ "${1:-}" != --inside ]; then
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    unshare --mount "$0" --inside "$scratch"
    exit
fi

scratch=$2
mkdir "$scratch/source"
(cd "$(dirname "$0")/../.." && git ls-files -coz --exclude-standard | tar c --null -T -) | tar x -C "$scratch/source"
cd "$scratch/source"
for folder in /etc /opt /usr/local /var; do
    mkdir -p "$scratch/upper$folder" "$scratch/work$folder"
    mount -t overlay none -o "lowerdir=$folder,upperdir=$scratch/upper$folder,workdir=$scratch/work$folder" "$folder"
done
mount -t tmpfs -o mode=755 none /run # hides a running systemd
retinagate=/usr/local/bin/retinagate
current() { readlink /opt/retinagate/current; }
still_locked_down() { [[ $($retinagate status --json) == *'"lockdown": true'* ]]; }

deploy/install.sh
first=$(current)
$retinagate door lockdown on
[ -x /opt/retinagate/current/bin/retinagate-pam ]
[ -z "$(find /var/lib/retinagate /etc/retinagate/key ! -user retinagate)" ]
systemd-analyze verify /etc/systemd/system/retinagate*

deploy/install.sh
second=$(current)
[ "$second" != "$first" ]
still_locked_down

cat >>retinagate/daemon/run.py <<'PYTHON'
def run(config):
    import sqlite3
    sqlite3.connect(config.state_dir / "store.db").execute("PRAGMA user_version = 99")
    raise SystemExit("This release changes the store's format, and then fails.")
PYTHON
if deploy/install.sh; then exit 1; fi
[ "$(current)" = "$second" ]
still_locked_down

deploy/install.sh --rollback
[ "$(current)" = "$first" ]

deploy/install.sh --uninstall
[ ! -e /opt/retinagate ]
[ -e /var/lib/retinagate/store.db ]
echo "The installer passed its trial."
