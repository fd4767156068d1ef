#!/usr/bin/env bash
# Makes the certificates and tokens in this folder with OpenSSL 3. The private keys are thrown away.
set -euo pipefail
out=$(cd "$(dirname "$0")" && pwd)
cd "$(mktemp -d)"
trap 'rm -r "$PWD"' EXIT

p256=(ec -pkeyopt ec_paramgen_curve:P-256)
p384=(ec -pkeyopt ec_paramgen_curve:P-384)
p521=(ec -pkeyopt ec_paramgen_curve:P-521)
k256=(ec -pkeyopt ec_paramgen_curve:secp256k1)
policy=$'\ncertificatePolicies=critical,1.2.3.4'
stamping=extendedKeyUsage=critical,timeStamping
issuing=basicConstraints=critical,CA:TRUE

# [digest=HASH] certificate NAME ISSUER DAYS EXTENSION KEY...
certificate() {
  local name=$1 issuer=(-CA "$2.pem" -CAkey "$2.key")
  [ "$1" != "$2" ] || issuer=(-key "$name.key")
  openssl req -new -newkey "${@:5}" -nodes -keyout "$name.key" -subj "/CN=$name" 2>/dev/null |
    openssl x509 -req "${issuer[@]}" "-${digest:-sha256}" -days "$3" -extfile <(echo "$4") -out "$name.pem"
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

# Every pair of curve and hash, under issuers that sign with SHA-512 and have critical policies.
printf 'what happened' | openssl ts -query -sha256 -cert -out query
digest=sha512 certificate wide-root wide-root 36500 "$issuing$policy" "${p521[@]}"
digest=sha512 certificate wide wide-root 36500 "$issuing$policy" "${p384[@]}"
for bits in 256 384 521; do
  digest=sha512 certificate signer wide 36500 "$stamping$policy" ec -pkeyopt ec_paramgen_curve:P-$bits
  for hash in sha256 sha384 sha512; do token p$bits-$hash signer signer_digest=$hash certs=wide.pem; done
done

# What is still refused.
certificate k256 wide-root 36500 $stamping "${k256[@]}"
certificate rsa1024 wide-root 36500 $stamping rsa:1024
digest=sha1 certificate by-sha1 wide-root 36500 $stamping "${p256[@]}"
certificate k256-issuer wide-root 36500 $issuing "${k256[@]}"
certificate by-k256 k256-issuer 36500 $stamping "${p256[@]}"
certificate unknown wide-root 36500 "$stamping$policy"$'\n1.2.3.5=critical,ASN1:NULL' "${p256[@]}"
for signer in k256 rsa1024 by-sha1 by-k256 unknown; do token $signer $signer certs=k256-issuer.pem; done
cp wide-root.pem "$out"
