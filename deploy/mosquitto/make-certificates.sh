#!/bin/sh
# Makes the broker's certificate, and at the first run the authority that signs it. Run it again to renew
# or to add a name: the authority stays, so the doors need no change. Doors get ca.crt and nothing else.
set -eu
if [ $# -lt 2 ]; then
    echo "Usage: $0 FOLDER NAME-OR-ADDRESS...   (each way in which a door names the broker)" >&2
    exit 2
fi
umask 077
mkdir -p "$1"
cd "$1"
shift

names=
for name; do
    case $name in
        '' | *[!A-Za-z0-9.:_-]*) echo "Error: '$name' is no host name or address" >&2; exit 2 ;;
        *:*) names=$names,IP:$name ;;
        *[!0-9.]*) names=$names,DNS:$name ;;
        *) names=$names,IP:$name ;;
    esac
done

certificate() {
    file=$1
    shift
    openssl genpkey -quiet -algorithm EC -pkeyopt ec_paramgen_curve:P-256 -out "$file.key"
    openssl req -x509 -config /dev/null -key "$file.key" -out "$file.crt" -subj "/CN=retinagate $file" \
        -addext subjectKeyIdentifier=hash "$@"
    chmod 644 "$file.crt"
}

[ -e ca.crt ] || certificate ca -days 7300 \
    -addext basicConstraints=critical,CA:true,pathlen:0 -addext keyUsage=critical,keyCertSign
[ -e ca.key ] || { echo "Error: bring ca.key back into $PWD first" >&2; exit 1; }
certificate broker -days 3650 -CA ca.crt -CAkey ca.key -addext authorityKeyIdentifier=keyid \
    -addext basicConstraints=critical,CA:false -addext keyUsage=critical,digitalSignature \
    -addext extendedKeyUsage=serverAuth -addext "subjectAltName=${names#,}"
echo "Made broker.crt and broker.key in $PWD. Copy ca.crt to each door, and keep ca.key off the broker."
