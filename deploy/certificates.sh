#!/bin/sh
# Makes a cluster's TLS credentials, and a Dask configuration that insists on them.
# Whoever can read FOLDER can run code on the cluster. Use it with DASK_CONFIG=FOLDER.
set -eu
folder=${1:?"Usage: certificates.sh FOLDER [where containers mount it]"}
umask 077
mkdir "$folder" # Fails if it exists, so that a running cluster's keys are never replaced.
cd "$folder"
seen_as=$(printf %s "${2:-$PWD}" | sed "s/'/''/g")

issue() {
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 365 "$@"
}
issue -subj "/CN=distgw authority" -keyout ca.key -out ca.pem \
    -addext keyUsage=critical,keyCertSign
issue -subj "/CN=distgw" -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca.key \
    -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:localhost,IP:127.0.0.1
rm ca.key # Nothing more can be signed. To renew, make a new folder.

cat >dask.yaml <<END
distributed:
  comm:
    require-encryption: true
    default-scheme: tls
    tls:
      ca-file: '$seen_as/ca.pem'
      scheduler: &identity {cert: '$seen_as/cert.pem', key: '$seen_as/key.pem'}
      worker: *identity
      client: *identity
END
