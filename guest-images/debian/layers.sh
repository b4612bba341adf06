#!/bin/bash
# layers.sh ROOT: writes the Debian files of the container images to $OUT, a tar for each
# layer. It runs in ROOT/tmp/debs, where files/ holds the packages that ROOT has not installed.
set -euo pipefail
root=$1
workloads=$RECIPES/workloads
unpacked=/tmp/debs/files # as ROOT sees it

in_root() { chroot "$root" "$@"; }

# with_libraries LAYER PATH...: copies programs of the root, and the libraries that they load.
with_libraries() {
	local layer=$1 loaded file
	shift
	loaded=$(in_root ldd "$@")
	if grep 'not found' <<<"$loaded" >&2; then return 1; fi
	{
		printf '%s\n' "$@"
		grep -o '/[^ ]*\.so[^ ]*' <<<"$loaded"
	} | sort -u | while read -r file; do
		install -D "$root$(in_root realpath "$file")" "$layer${file#"$unpacked"}"
	done
}

busybox_layer() {
	mkdir -p busybox/{bin,etc,root,home,usr/bin,usr/sbin,var/www}
	install -d -m 1777 busybox/tmp
	cp "$workloads"/busybox/{passwd,group} busybox/etc/
	cp files/usr/bin/busybox busybox/bin/
	files/usr/bin/busybox --list | grep -vxE 'busybox|nc' | while read -r applet; do
		ln -s busybox "busybox/bin/$applet"
	done
	ln -s /bin/env busybox/usr/bin/env

	# Upstream's applets that Debian's busybox lacks.
	with_libraries busybox /bin/{base32,chrt,comm,flock,fuser,mountpoint,nice,nohup,pgrep,pkill,pmap} \
		/bin/{printenv,pstree,pwdx,split,sum,tsort} /usr/bin/{lsof,nc.openbsd,tree} "$unpacked/usr/bin/busybox.dynamic"
	ln -s /usr/bin/{lsof,tree} busybox/bin/
	install "$workloads/busybox/nc.sh" busybox/bin/nc

	# The static build runs its own applets whatever PATH holds, which would hide nc and
	# what later layers add. So the applets that run other programs are the dynamic build's.
	for applet in ash env find setsid sh time timeout watch xargs; do
		in_root "$unpacked/usr/bin/busybox.dynamic" --list | grep -x "$applet" >/dev/null
		ln -sf /usr/bin/busybox.dynamic "busybox/bin/$applet"
	done
}

tools_layer() {
	with_libraries tools /bin/bash /usr/bin/curl
	install -D -m 644 {"$root",tools}/etc/ssl/certs/ca-certificates.crt
	install -m 644 "$root/usr/lib/os-release" tools/etc/
}

agnhost_layer() {
	with_libraries agnhost /usr/bin/{dig,host,nslookup,socat,ss}
	ln -s nc.openbsd agnhost/usr/bin/nc
	ln -s agnhost agnhost/agnhost-2
	mkdir agnhost/uploads
	# Upstream publishes its key. This one guards nothing either, and any user of a pod may read it.
	in_root openssl req -x509 -quiet -newkey rsa:2048 -noenc -subj /CN=localhost \
		-addext 'subjectAltName=DNS:localhost,IP:127.0.0.1,IP:::1' \
		-not_before 19700101000000Z -not_after 20840101000000Z \
		-out /tmp/debs/agnhost/localhost.crt -keyout /tmp/debs/agnhost/localhost.key
	chmod 644 agnhost/localhost.key
}

nginx_layer() {
	with_libraries nginx "$unpacked/usr/sbin/nginx"
	mkdir -p nginx/{etc/nginx/conf.d,usr/bin,usr/share/nginx,var/log/nginx,var/lib,var/cache/nginx,run}
	ln -s /run nginx/var/run
	ln -s /dev/stdout nginx/var/log/nginx/access.log
	ln -s /dev/stderr nginx/var/log/nginx/error.log
	# Debian's nginx keeps its temporary files in the one, and upstream's in the other.
	ln -s /var/cache/nginx nginx/var/lib/nginx
	cp -a files/usr/share/nginx/html nginx/usr/share/nginx/
	cp "$workloads/nginx/50x.html" nginx/usr/share/nginx/html/
	cp files/etc/nginx/{mime.types,{fastcgi,scgi,uwsgi}_params} "$workloads/nginx/nginx.conf" nginx/etc/nginx/
	cp "$workloads/nginx/default.conf" nginx/etc/nginx/conf.d/
	# Upstream is a Debian root, where /bin and /usr/bin are one folder.
	for program in busybox/bin/* tools/bin/*; do
		program=${program##*/}
		[[ -e busybox/usr/bin/$program || -L busybox/usr/bin/$program ]] || ln -s "/bin/$program" nginx/usr/bin/
	done
	in_root "$unpacked/usr/sbin/nginx" -v 2>&1 | grep -oE '[0-9]+(\.[0-9]+)+' >"$OUT/nginx-version"
}

busybox_layer
tools_layer
agnhost_layer
nginx_layer
with_libraries nft /usr/sbin/nft
for layer in busybox tools agnhost nginx nft; do
	tar -C "$layer" --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner -cf - . >"$OUT/$layer.tar"
done
