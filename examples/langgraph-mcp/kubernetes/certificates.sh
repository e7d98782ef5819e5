#!/bin/sh
# Makes a private CA and the tool server's certificate, in the current namespace. Its arguments go to kubectl.
set -eu
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
issue() { openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 30 "$@"; }

issue -subj "/CN=Sales CA" -addext keyUsage=critical,keyCertSign -keyout "$folder/ca.key" -out "$folder/ca.crt"
issue -subj /CN=sales-tools -addext subjectAltName=DNS:sales-tools -addext basicConstraints=CA:false \
  -CA "$folder/ca.crt" -CAkey "$folder/ca.key" -keyout "$folder/tls.key" -out "$folder/tls.crt"
kubectl "$@" create configmap sales-ca --from-file "$folder/ca.crt"
kubectl "$@" create secret tls sales-tools --cert "$folder/tls.crt" --key "$folder/tls.key"
