#!/bin/bash
# run.sh DIR PATTERN: runs the tests of this folder that match PATTERN, each kind where it belongs. DIR keeps the test
# host between runs. It is run from the checkout, with $LAB_BIN and the package in dist/ already built.
set -euo pipefail
dir=$1 pattern=$2
here=$(dirname "$0")
"$here/build.sh" "$dir"
"$LAB_BIN" image build

work=$(mktemp -d "$dir/work.XXXXXX")
trap 'rm -rf "$work"' EXIT
go test -c -tags e2e -o "$work/host.test" ./e2e/host
tests=("$work/host.test" -test.v -test.timeout 5h)
chosen=$("${tests[@]}" -test.list "${pattern%%/*}")
status=0

if [[ $chosen == *TestInHost* ]]; then
	# The bundle is imported here, which the emulated host would take minutes over. With the parts beside it, the host
	# can make a guest's disk with no network.
	mkdir -m 755 "$work/homes"
	cache=$work/homes/ada/.cache/lab
	"$LAB_BIN" image export --no-pulled "$work/bundle.tar.zst" >/dev/null
	LAB_CACHE_DIR=$cache "$LAB_BIN" image import "$work/bundle.tar.zst" >/dev/null
	cp -r "${LAB_CACHE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/lab}"/parts/{agent,debian,programs}-* "$cache/parts/"
	cp "$here/testdata/node.yaml" "$work/homes/ada/"
	cp dist/"$(grep -o 'lab_.*\.deb' dist/SHA256SUMS)" "$work/homes/lab.deb"
	parts=$(cut -s -d/ -f2- <<<"$pattern")
	"$here/with-host.sh" "$dir" "$work/homes" "${tests[@]}" -test.run "TestInHost/$parts" || status=1
fi
if [[ $chosen == *TestLongLab* ]]; then
	"$here/with-usr.sh" "$dir" "${tests[@]}" -test.run TestLongLab || status=1
fi
if [[ $chosen == *TestTenSteps* ]]; then
	"${tests[@]}" -test.run TestTenSteps || status=1
fi
exit $status
