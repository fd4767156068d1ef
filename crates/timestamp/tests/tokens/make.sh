#!/usr/bin/env bash
# Makes the certificates and tokens in this folder with OpenSSL 3. The private keys are thrown away.
set -euo pipefail
out=$(cd "$(dirname "$0")" && pwd)
cd "$(mktemp -d)"
trap 'rm -r "$PWD"' EXIT

p256=(ec -pkeyopt ec_paramgen_curve:P-256)
p384=(ec -pkeyopt ec_paramgen_curve:P-384)
stamping=extendedKeyUsage=critical,timeStamping
issuing=basicConstraints=critical,CA:TRUE

# certificate NAME ISSUER DAYS EXTENSION KEY...
certificate() {
  local name=$1 issuer=(-CA "$2.pem" -CAkey "$2.key")
  [ "$1" != "$2" ] || issuer=(-key "$name.key")
  openssl req -new -newkey "${@:5}" -nodes -keyout "$name.key" -subj "/CN=$name" 2>/dev/null |
    openssl x509 -req "${issuer[@]}" -days "$3" -extfile <(echo "$4") -out "$name.pem"
}

# token NAME SIGNER SETTING...
token() {
  printf '%s\n' '[tsa]' 'default_tsa=it' '[it]' 'serial=serial' 'default_policy=1.2.3.4' \
    'digests=sha256' 'signer_digest=sha256' "${@:3}" >tsa.cnf
  openssl ts -reply -config tsa.cnf -queryfile query -signer "$2.pem" -inkey "$2.key" -out "$out/$1.tsr"
}

# forced NAME SIGNER: what `openssl ts` would refuse to sign, stamped in 2040.
forced() {
  openssl ts -reply -in "$out/rsa.tsr" -token_out | openssl cms -verify -noverify -inform DER |
    perl -0777 -pe 's/\x18\x0f\d{4}/\x18\x0f2040/' |
    openssl cms -sign -binary -nodetach -cades -md sha256 -econtent_type id-smime-ct-TSTInfo \
      -signer "$2.pem" -inkey "$2.key" -outform DER -out token
  openssl ts -reply -token_in -in token -out "$out/$1.tsr"
}

certificate root root 36500 $issuing "${p256[@]}"
certificate brief-root brief-root 1 $issuing "${p256[@]}"
certificate middle root 36500 $issuing "${p384[@]}"
certificate rsa root 36500 $stamping rsa:2048
certificate p256 root 36500 $stamping "${p256[@]}"
certificate p384 middle 36500 $stamping "${p384[@]}"
certificate alone alone 36500 "$stamping"$'\n'$issuing "${p256[@]}"
certificate expired root 1 $stamping "${p256[@]}"
certificate orphan brief-root 36500 $stamping "${p256[@]}"
certificate server root 36500 extendedKeyUsage=critical,serverAuth "${p256[@]}"
certificate lax root 36500 extendedKeyUsage=timeStamping "${p256[@]}"
certificate under-leaf p256 36500 $stamping "${p256[@]}"
cat p384.pem middle.pem >chain.pem

printf 'what happened' | openssl ts -query -sha256 -cert -out query
token rsa rsa
token rsa-sha512 rsa signer_digest=sha512 ess_cert_id_alg=sha512
token p256 p256 ess_cert_id_alg=sha256 clock_precision_digits=6 accuracy=secs:1,millisecs:5 \
  ordering=yes tsa_name=yes
token p384 p384 signer_digest=sha384 certs=chain.pem
token alone alone
token under-leaf under-leaf
token refused rsa digests=sha512
token sha1 rsa signer_digest=sha1
for signer in expired orphan server lax; do forced $signer $signer; done
forced future p256
printf 'what happened' | openssl ts -query -sha256 -out query
token bare p256
cp root.pem brief-root.pem p256.pem alone.pem "$out"
