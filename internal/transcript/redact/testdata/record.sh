#!/bin/bash
# Run in a throwaway guest, in a copy of this folder. It writes what each line of leaks.txt and of
# ordinary.txt prints, with nothing redacted, and the credentials that are in it.
set -u
here=$PWD
cd "$(mktemp -d)" || exit

token=$(sudo kubeadm token generate)
sudo kubeadm token create "$token" >/dev/null
# shellcheck disable=SC2034 # the commands use them
secret=bootstrap-token-${token%.*} pki=/etc/kubernetes/pki
certificate_key=$(kubeadm certs certificate-key)
openssl genrsa -traditional -out rsa.key 2048
openssl genpkey -algorithm ed25519 -out ed.key
sudo cat /etc/kubernetes/admin.conf | tee admin.conf |
	awk '/client-key-data/ {print $2}' | base64 -d >admin.key

for list in leaks ordinary; do
	while IFS= read -r text; do
		text=${text//SECRET_NAME/$secret} text=${text//CERTIFICATE_KEY/$certificate_key}
		eval "$text" >out 2>&1 </dev/null
		jq -nc --arg text "$text" --rawfile stdout out '{$text, $stdout}'
	done <"$here/$list.txt" >"$here/$list.jsonl"
done

{
	printf '%s\n' "${token#*.}" "$certificate_key" "$(<fresh-key)" "$(<uploaded-key)" "$(<fresh-token)"
	cut -d. -f3 account-token
	for key in admin.key rsa.key ed.key $pki/ca.key; do
		sudo openssl pkey -in "$key" -noout -text |
			awk '/^[a-zA-Z]/ {on = /^(priv|prime|exponent|coefficient)/; if (on) printf "\nhex "; next}
				on {gsub(/[ :]/, ""); printf "%s", $0}'
	done
	echo
} | grep . >"$here/credentials.txt"
