#!/bin/bash
# Installs retinagate from this checkout, or upgrades it. Each release gets an environment of its own, and
# the one before comes back if the new daemon does not start. Config, key and store are kept.
set -euo pipefail
umask 022

SOURCE=$(cd "$(dirname "$0")/.." && pwd)
PYTHON=${PYTHON:-/usr/bin/python3}
BASE=/opt/retinagate
CONFIG=/etc/retinagate/retinagate.toml
STATE=/var/lib/retinagate
UNITS=(retinagate.service retinagate-backup.service retinagate-backup.timer)
CONSOLE=retinagate-console.service
RULES=/etc/udev/rules.d/90-retinagate.rules
START_SECONDS=300
unset RETINAGATE_CONFIG PYTHONPATH

say() { printf '==> %s\n' "$*" || true; }
fail() { printf 'Error: %s\n' "$*" >&2; exit 1; }
has_systemd() { [ -d /run/systemd/system ]; }
retinagate() { "$BASE/current/bin/retinagate" "$@"; }

# Deleting a copy of the store would leave everyone's templates in the disk's free blocks.
wipe() { if [ -d "$1" ]; then find "$1/" -type f -links 1 -exec shred --force --iterations=0 --zero {} +; fi; }

usage() {
    echo "Usage: $0 [--config FILE]   install or upgrade; FILE becomes the config of a first install"
    echo "       $0 --rollback        go back to the release before"
    echo "       $0 --uninstall       remove the program, and keep config, key, store and backups"
}

check_box() {
    if ! "$PYTHON" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
        fail "needs Python 3.11 or later with venv: apt install python3-venv"
    fi
    [ "$(getconf LONG_BIT)" = 64 ] || fail "needs a 64-bit system"
    if compgen -G '/dev/gpiochip*' >/dev/null && ! command -v setfacl >/dev/null; then
        fail "needs setfacl to give the daemon its GPIO chip: apt install acl"
    fi
}

build_release() {
    say "Building $1"
    "$PYTHON" -m venv "$1"
    "$1/bin/pip" install --quiet --disable-pip-version-check --only-binary :all: \
        --constraint "$SOURCE/deploy/constraints.txt" "${SOURCE}[console,dicom,panel]"
    install -m 644 -D -t "$1/share" "$SOURCE"/systemd/* "$SOURCE/deploy/90-retinagate.rules"
}

prepare_box() {
    id retinagate &>/dev/null ||
        useradd --system --user-group --groups video --home-dir "$STATE" --shell /usr/sbin/nologin retinagate
    id retinagate-console &>/dev/null ||
        useradd --system --user-group --home-dir /nonexistent --shell /usr/sbin/nologin retinagate-console
    install -d -m 750 -g retinagate /etc/retinagate
    install -d -m 700 -o retinagate -g retinagate "$STATE" /var/backups/retinagate
    [ -d /var/spool/retinagate ] || install -d -m 2770 -o retinagate -g retinagate /var/spool/retinagate
    [ -e "$CONFIG" ] || install -m 640 -g retinagate "${first_config:-$SOURCE/deploy/retinagate.toml}" "$CONFIG"
}

activate() {
    ln -sfn "$1" "$BASE/next"
    mv -T "$BASE/next" "$BASE/current"
    ln -sfn "$BASE/current/bin/retinagate" /usr/local/bin/retinagate
    install -m 644 -D -t /etc/systemd/system "${UNITS[@]/#/$1/share/}"
    install -m 644 -D "$1/share/90-retinagate.rules" "$RULES"
    if [ -S /run/udev/control ]; then
        udevadm control --reload
        udevadm trigger --settle --subsystem-match=gpio --subsystem-match=tty
    fi
    activate_console "$1"
    if has_systemd; then systemctl daemon-reload; fi
    systemctl --quiet enable retinagate.service retinagate-backup.timer
    if has_systemd && systemctl --quiet is-enabled "$CONSOLE" 2>/dev/null; then
        systemctl --no-block restart "$CONSOLE"
    fi
}

# The console is off until someone enables it. The first release has none.
activate_console() {
    if [ -e "$1/share/$CONSOLE" ]; then install -m 644 -t /etc/systemd/system "$1/share/$CONSOLE"; else remove_console; fi
}

remove_console() {
    [ -e "/etc/systemd/system/$CONSOLE" ] || return 0
    if has_systemd; then systemctl stop "$CONSOLE"; fi
    systemctl --quiet disable "$CONSOLE"
    rm "/etc/systemd/system/$CONSOLE"
}

stop_daemon() {
    if has_systemd && [ -e /etc/systemd/system/retinagate.service ]; then systemctl stop retinagate.service; fi
}

# True if the daemon becomes ready and is still the same process a few seconds later.
start_daemon() {
    if ! has_systemd; then trial_run; return; fi
    local first
    if systemctl start retinagate.service; then
        first=$(systemctl show --value -p MainPID retinagate.service)
        sleep 5
        if [ "$first" != 0 ] && [ "$first" = "$(systemctl show --value -p MainPID retinagate.service)" ]; then
            systemctl start retinagate-backup.timer
            return 0
        fi
    fi
    journalctl --no-pager --lines 15 --unit retinagate.service >&2
    stop_daemon
    return 1
}

# Where systemd does not run, as in an image that is being built, the daemon is started once and stopped.
trial_run() {
    local daemon deadline=$((SECONDS + START_SECONDS))
    install -d -o retinagate -g retinagate /run/retinagate
    rm -f /run/retinagate/control.sock
    setpriv --reuid retinagate --regid retinagate --init-groups --reset-env \
        env -C / ORT_DISABLE_TELEMETRY=1 "$BASE/current/bin/retinagate" run 9>&- &
    daemon=$!
    until [ -S /run/retinagate/control.sock ] && [[ $(retinagate status --json) == *'"state": "running"'* ]]; do
        if ! kill -0 "$daemon" 2>/dev/null || [ "$SECONDS" -gt "$deadline" ]; then
            kill -KILL "$daemon" 2>/dev/null
            return 1
        fi
        sleep 0.5
    done
    kill "$daemon" && wait "$daemon"
}

# Makes $1 the running release, or else leaves $2 running.
switch_to() {
    trap '' HUP INT PIPE # a dropped login must not leave the door without a daemon
    stop_daemon
    if [ -n "$2" ] && ! cp -a "$STATE/." "$BASE/state-before"; then
        start_daemon
        fail "there is no room for a copy of the store. Nothing was changed."
    fi
    activate "$1"
    if start_daemon; then
        if [ -n "$2" ]; then ln -sfn "$2" "$BASE/previous"; fi
        return
    fi
    [ -n "$2" ] || fail "the daemon does not start. Mend what its log above says, and run this again."
    say "The daemon does not start: going back to $2"
    activate "$2"
    if ! start_daemon; then
        say "Putting back the store as it was, in case its format was changed"
        mv -T "$BASE/state-before" "$BASE/state-to-put-back" # which outlives an interruption
        wipe "$STATE"
        find "$STATE/" -mindepth 1 -delete
        cp -a "$BASE/state-to-put-back/." "$STATE"
        sync -f "$STATE"
        mv -T "$BASE/state-to-put-back" "$BASE/state-before" # for `tidy`
        start_daemon || fail "the release before does not start either. Run: retinagate doctor"
    fi
    fail "the new daemon did not start, and the release before is back."
}

tidy() {
    local release
    wipe "$BASE/state-before"
    rm -rf "$BASE/state-before"
    for release in "$BASE"/releases/*; do
        [ "$release" -ef "$BASE/current" ] || [ "$release" -ef "$BASE/previous" ] || rm -rf "$release"
    done
}

install_or_upgrade() {
    local release
    release=$BASE/releases/$(date -u +%Y%m%dT%H%M%SZ)
    check_box
    build_release "$release"
    prepare_box
    sync -f "$release"
    if [ -z "$(ls -A "$STATE")" ]; then "$release/bin/retinagate" init >/dev/null; fi
    switch_to "$release" "$(readlink "$BASE/current" || true)"
    say "Installed $(retinagate --version)"
    has_systemd || say "systemd is not running here: the daemon passed a trial, and starts at the next boot."
    say "Next: edit $CONFIG, then run: retinagate doctor"
    say "For the console: retinagate operators add NAME --role admin && systemctl enable --now retinagate-console"
}

roll_back() {
    [ -d "$BASE/previous" ] || fail "there is no earlier release"
    switch_to "$(readlink "$BASE/previous")" "$(readlink "$BASE/current")"
    say "Back at $(readlink "$BASE/current")"
}

uninstall() {
    remove_console
    stop_daemon
    if has_systemd; then systemctl stop retinagate-backup.timer || true; fi
    systemctl --quiet disable retinagate.service retinagate-backup.timer || true
    rm -rf "$BASE" /var/lib/retinagate-console /run/retinagate /usr/local/bin/retinagate "$RULES" "${UNITS[@]/#//etc/systemd/system/}"
    if has_systemd; then systemctl daemon-reload; fi
    say "Kept: /etc/retinagate, $STATE, /var/backups/retinagate, /var/spool/retinagate and the two users"
}

case "$#:${1:-}" in
    0:) action=install_or_upgrade ;;
    2:--config) action=install_or_upgrade first_config=$2 ;;
    1:--rollback) action=roll_back ;;
    1:--uninstall) action=uninstall ;;
    1:--help) usage; exit 0 ;;
    *) usage >&2; exit 2 ;;
esac
[ "$(id -u)" = 0 ] || fail "run this as root"
if [ -n "${first_config:-}" ]; then
    [ -r "$first_config" ] || fail "cannot read $first_config"
    [ ! -e "$CONFIG" ] || cmp -s "$first_config" "$CONFIG" || fail "$CONFIG exists. Edit it, and leave out --config."
fi
mkdir -p "$BASE/releases"
exec 9<"$BASE"
flock --nonblock 9 || fail "another installer is running"
[ ! -e "$BASE/state-to-put-back" ] || fail "a rollback was cut short: move $BASE/state-to-put-back to $STATE"
tidy
trap tidy EXIT
"$action"
