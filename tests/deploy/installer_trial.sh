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
as_console=(setpriv --reuid retinagate-console --regid retinagate-console --init-groups env -C /)
if "${as_console[@]}" test -r /etc/retinagate/retinagate.toml; then exit 1; fi
systemctl --quiet enable retinagate-console

# The console, under its own account and with its own certificate, passes an upload to the daemon.
echo "a long passphrase" >"$scratch/passphrase"
$retinagate operators add Desk --role enroller --passphrase-file "$scratch/passphrase"
install -d -m 700 -o retinagate-console /var/lib/retinagate-console
setpriv --reuid retinagate --regid retinagate --init-groups env -C / $retinagate run &
daemon=$!
"${as_console[@]}" $retinagate console \
    --listen 0.0.0.0:18480 --socket /run/retinagate/control.sock --state-dir /var/lib/retinagate-console &
console=$!
trap 'kill "$daemon" "$console"' EXIT
until [ -e /var/lib/retinagate-console/console.pem ]; do kill -0 "$console"; sleep 0.2; done
url=https://127.0.0.1:18480
browse=(curl --silent --show-error --fail --noproxy '*' --cacert /var/lib/retinagate-console/console.pem
    --retry 30 --retry-delay 1 --retry-connrefused --header "Origin: $url" -b "$scratch/jar" -c "$scratch/jar")
"${browse[@]}" $url/sign-in --data name=Desk --data-urlencode "passphrase@$scratch/passphrase" --output "$scratch/page"
[[ $(printf 'Name\nSample Person\n' | "${browse[@]}" $url/import --form 'list=@-;filename=a.csv') == *"Import 1 person"* ]]
trap - EXIT
kill "$daemon" "$console"
wait "$daemon" "$console"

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
[ -z "$(find /etc/systemd/system -name 'retinagate*')" ]
[ -e /var/lib/retinagate/store.db ]
echo "The installer passed its trial."
