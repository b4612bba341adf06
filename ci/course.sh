#!/bin/bash
# course.sh prepare|run|teardown|key: runs a course's labs in CI, from the course's own folder.
# docs/author/ci.md describes the settings. The exit status of run is the worst of its labs'.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(realpath -m "${LAB_CI_DIR:-.lab}")
results=${LAB_RESULTS:-lab-results}
accel=${LAB_ACCEL:-kvm}
lab=$(command -v "${LAB_PROGRAM:-$checkout/bin/lab}") || true

# The state holds keys and the saved cluster. It is always the job's own, so that tearing
# down all its guests touches nobody else's, and it is never under the cache.
export LAB_STATE_DIR=$work/state LAB_CACHE_DIR=${LAB_CACHE_DIR:-$work/cache}
# Go's caches outweigh the image that they help to build, and a hosted runner's disk is small.
export GOCACHE=${GOCACHE:-$work/go-caches/build} GOMODCACHE=${GOMODCACHE:-$work/go-caches/modules}

refuse() {
	echo "course.sh: $1" >&2
	exit 2
}

prepare() {
	"$checkout/scripts/deps.sh" run
	if [[ -z ${LAB_PROGRAM-} ]]; then
		command -v make >/dev/null || refuse 'building lab takes make, which is not installed'
		make -C "$checkout" --no-print-directory build
	fi
	# After the packages, since QEMU's has udev set the device's owner afresh.
	if [[ $accel != tcg && -e /dev/kvm && ! -w /dev/kvm ]]; then
		echo "Making $(id -un) the owner of /dev/kvm, until the runner restarts."
		sudo --non-interactive chown "$EUID" /dev/kvm || echo 'That failed, so KVM stays out of reach.' >&2
	fi
}

# key prints the parts of a name for the cache: "recipes" changes with the images' recipes, and
# "images" with the Kubernetes versions that have been built from them.
key() {
	local images
	echo "recipes=lab-$(cd "$checkout/guest-images" && find . -path ./agent -prune -o -type f -exec sha256sum {} + | digest)-"
	if images=$(cd "$LAB_CACHE_DIR/parts" 2>/dev/null && compgen -G 'image-*'); then
		echo "images=$(digest <<<"$images")"
	fi
}

digest() { LC_ALL=C sort | sha256sum | cut -c1-16; }

teardown() {
	if [[ -x $lab && -e $LAB_STATE_DIR ]]; then "$lab" teardown --all --force; fi
	rm -rf "$LAB_STATE_DIR"
	delete_go_caches
}

delete_go_caches() {
	[[ -e $work/go-caches ]] || return 0
	chmod -R u+w "$work/go-caches" # Go leaves modules read-only
	rm -rf "$work/go-caches"
}

# find_labs fills labs from LAB_LABS. A line that matches no file may be a bundled lab's id;
# if it is not, lab says so and it fails like any bad lab.
find_labs() {
	local line matches IFS=
	labs=()
	shopt -s globstar nullglob
	while IFS=$' \t\r' read -r line; do
		[[ -n $line ]] || continue
		# shellcheck disable=SC2206 # the line is a pattern
		matches=($line)
		if [[ -e $line ]] || ((${#matches[@]} == 0)); then matches=("$line"); fi
		labs+=("${matches[@]}")
	done <<<"${LAB_LABS:-labs/*.y*ml}"
	((${#labs[@]})) || refuse 'LAB_LABS names no lab'
}

# run_lab LAB NAME leaves its files in the results, and sets status.
run_lab() {
	local base=$results/$2 printer
	exec 3> >(trap '' INT TERM && tee "$base.log")
	printer=$!
	"$lab" run --accel "$accel" ${LAB_KUBERNETES:+--kubernetes "$LAB_KUBERNETES"} \
		--transcript "$base.jsonl" -- "$1" >&3 2>&3 &
	running=$!
	exec 3>&-
	# A signal ends a wait early, and lab still has its guest to tear down.
	while kill -0 "$running" 2>/dev/null; do wait "$running" || true; done
	status=0
	wait "$running" || status=$?
	running=
	wait "$printer" || true

	if [[ -e $base.jsonl ]]; then
		"$lab" grade --format junit --output "$base.junit.xml" -- "$1" "$base.jsonl" || true
	fi
	# A run that went wrong outside its steps must not look green, or be absent.
	if ((status != 0)) && ! grep -qsE '<(failure|error) ' "$base.junit.xml"; then
		printf '<testsuites><testsuite name="%s" tests="1" errors="1"><testcase classname="%s" name="the run as a whole"><error message="%s: see %s.log"/></testcase></testsuite></testsuites>\n' \
			"$2" "$2" "$(outcome "$status")" "$2" >"$base.junit.xml"
	fi
}

outcome() {
	case $1 in
	0) echo passed ;;
	1) echo failed ;;
	2) echo 'bad lab file or setting' ;;
	130 | 143) echo cancelled ;;
	'') echo 'not run' ;;
	*) echo 'could not check' ;;
	esac
}

# summary is Markdown well inside GitHub's 1 MiB. Names hold nothing that Markdown acts on,
# and what labs printed stands in indented code blocks, which no text can end.
summary() {
	local i passed=0 share
	for i in "${!statuses[@]}"; do ((statuses[i] != 0)) || passed=$((passed + 1)); done
	printf '## %d of %d labs passed\n\n| lab | result |\n|---|---|\n' "$passed" "${#names[@]}"
	for i in "${!names[@]}"; do echo "| \`${names[i]}\` | $(outcome "${statuses[i]-}") |"; done
	for i in "${!statuses[@]}"; do
		((statuses[i] != 0)) || continue
		share=$((700000 / (${#statuses[@]} - passed)))
		printf '\n### %s\n\n' "\`${names[i]}\`"
		tr -d '\000-\010\013-\037\177' <"$results/${names[i]}.log" | LC_ALL=C awk -v room="$share" '
			(room -= length($0) + 5) >= 0 { print "    " $0 }
			END { if (room < 0) print "\nThe rest is in the log among the results." }'
	done
}

run() {
	local labs names=() statuses=() name i status worst=0 running='' cancelled=false token
	[[ ${LAB_KUBERNETES-} != *,* ]] || refuse 'LAB_KUBERNETES is one version: use a job for each'
	[[ -x $lab ]] || refuse "lab has not been built: run \`course.sh prepare\` first, or set LAB_PROGRAM to an installed one"
	find_labs
	((${#labs[@]} <= 999)) || refuse "a job runs 999 labs at most, and these are ${#labs[@]}"
	mkdir -p -- "$results"
	[[ -z $(ls -A -- "$results") ]] || refuse "$results is not empty, and results are never overwritten: name another folder"
	for i in "${!labs[@]}"; do
		name=${labs[i]##*/}
		name=$(printf %s "${name%.y*ml}" | LC_ALL=C tr -c 'A-Za-z0-9._-' _)
		printf -v 'names[i]' '%02d-%.60s' $((i + 1)) "$name"
	done

	trap 'cancelled=true; [[ -z $running ]] || kill "$running" 2>/dev/null || true' INT TERM HUP
	# GitHub would obey a line of a lab's output that starts with "::".
	token=$(</proc/sys/kernel/random/uuid)
	[[ -z ${GITHUB_ACTIONS-} ]] || echo "::stop-commands::$token"
	for i in "${!labs[@]}"; do
		! $cancelled || break
		echo "==== ${names[i]}"
		run_lab "${labs[i]}" "${names[i]}"
		statuses+=("$status")
		worst=$((status > worst ? status : worst))
		delete_go_caches
	done
	[[ -z ${GITHUB_ACTIONS-} ]] || echo "::$token::"

	summary >"$results/summary.md"
	[[ -z ${GITHUB_STEP_SUMMARY-} ]] || cat -- "$results/summary.md" >>"$GITHUB_STEP_SUMMARY"
	sed -n '1s/^## //p' -- "$results/summary.md"
	# The runner's cache may have brought the images of another lab's recipes.
	if [[ $LAB_CACHE_DIR == "$work/cache" ]]; then "$lab" image prune >/dev/null || true; fi
	teardown >/dev/null
	! $cancelled || exit 130
	exit "$worst"
}

case ${1-} in
prepare | run | teardown | key) "$1" ;;
*) refuse 'say prepare, run, teardown or key' ;;
esac
