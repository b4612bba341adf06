#!/bin/bash
# install.sh LAB PREFIX: installs the program LAB with its completions, man pages and docs.
set -euo pipefail
lab=$1 prefix=$2
checkout=$(dirname "$0")/..
umask 022

mkdir -p "$prefix"/{bin,share/{bash-completion/completions,zsh/site-functions,fish/vendor_completions.d,doc/lab,lab}}
install -m 755 "$lab" "$prefix/bin/lab"
install -m 755 "$checkout/scripts/deps.sh" "$prefix/share/lab/"
for page in "$checkout"/docs/*.md "$checkout"/docs/*/*.*; do
	install -D -m 644 "$page" "$prefix/share/doc/lab/${page#"$checkout"/docs/}"
done
"$lab" completion bash >"$prefix/share/bash-completion/completions/lab"
"$lab" completion zsh >"$prefix/share/zsh/site-functions/_lab"
"$lab" completion fish >"$prefix/share/fish/vendor_completions.d/lab.fish"
"$lab" manual "$prefix/share/man/man1"
