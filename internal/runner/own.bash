# shellcheck shell=bash disable=SC2034
# Comes before each command that is the lab's own, so that no setting of a learner's changes it. The host
# sends it, as a bundle's agent may be of any age. It forks only when kubeadm's admin.conf has changed.
# LAB_ROOT is for tests, which have no guest.

# __lab_copy_admin FILE FOLDER keeps FILE's credentials under a context of lab's own: root may have changed
# the file's. One that is gone or spoilt leaves the last good copy in use.
__lab_copy_admin() {
	local admin cluster=kubernetes
	if [[ -r $1 ]]; then admin=$(<"$1"); else admin=$(command sudo -n cat "$1"); fi
	[[ $admin == *$'\ncontexts:'*$'\ncurrent-context:'*client-key* ]] || return
	[[ $admin =~ name:\ kubernetes-admin@([^[:space:]]+) ]] && cluster=${BASH_REMATCH[1]}
	[[ -d $2 ]] || command mkdir -m 700 "$2"
	builtin printf '%s\n' "${admin%%$'\ncontexts:'*}" 'contexts:' \
		"- {name: kubernetes-admin@$cluster, context: {cluster: $cluster, user: kubernetes-admin}}" \
		"current-context: kubernetes-admin@$cluster" "${admin#*$'\ncurrent-context:'*$'\n'}" >|"$2/copy" &&
		command touch -r "$1" "$2/copy"
}

__lab_own() {
	local programs=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin
	local admin=${LAB_ROOT-}/etc/kubernetes/admin.conf own=${LAB_ROOT-}/var/tmp/.lab copy='' config=''
	builtin export PATH=$programs:${PATH#"$programs":} KUBECONFIG=$own/kubeconfig KUBERC=off
	builtin unset BASH_ENV KUBERNETES_MASTER "${!KUBECTL_@}"
	builtin unset -f kubectl k
	builtin unalias kubectl k
	if [[ $admin -nt $own/copy || $admin -ot $own/copy || -d ${admin%/*} && ! -x ${admin%/*} ]]; then
		__lab_copy_admin "$admin" "$own"
	fi
	# An earlier command may have run `kubectl config`.
	IFS= builtin read -r -d '' copy <"$own/copy"
	IFS= builtin read -r -d '' config <"$KUBECONFIG"
	[[ $config == "$copy" ]] || builtin printf %s "$copy" >|"$KUBECONFIG"
	builtin return 0
}

# Root's ~/.kube is the learner's too.
function sudo {
	[[ ${1-} != kubectl ]] || builtin set -- --preserve-env=KUBECONFIG,KUBERC "$@"
	command sudo "$@"
}

__lab_own 2>/dev/null
