#!/bin/bash
# dist.sh LAB VERSION OUT: packs the program LAB as a tarball and a Debian package in OUT.
set -euo pipefail
lab=$1 version=$2 out=$3
here=$(dirname "$0")
umask 022
export SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git -C "$here" log -1 --format=%ct 2>/dev/null || date +%s)}

# For dpkg, ~ sorts before a release and + after it.
if [[ $version =~ ^v?[0-9]+\. ]]; then
	version=$(sed -E 's/^v//; s/-(alpha|beta|rc)/~\1/; y/-/+/' <<<"$version")
else
	version=0~$(date -u -d "@$SOURCE_DATE_EPOCH" +%Y%m%d%H%M%S).${version//[^A-Za-z0-9]/.}
fi

root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
chmod 755 "$root"
"$here/install.sh" "$lab" "$root/usr"
gzip -9n "$root"/usr/share/man/man1/*

name=lab_${version}_linux_amd64
files=("$name.tar.gz" "lab_${version}_amd64.deb")
tar -C "$root" --transform "s/^usr/$name/" --sort=name --mtime="@$SOURCE_DATE_EPOCH" --owner=0 --group=0 --numeric-owner -czf "$out/${files[0]}" usr

# The package has dependencies in place of the script, and Debian's zsh looks elsewhere.
rm -r "$root/usr/share/lab"
mv "$root"/usr/share/zsh/{site-functions,vendor-completions}
depends=$("$here/deps.sh" --list run | paste -sd,)
mkdir "$root/DEBIAN"
(cd "$root" && find usr -type f -exec md5sum {} + | sort -k2) >"$root/DEBIAN/md5sums"
cat - "$here/deb-control" >"$root/DEBIAN/control" <<END
Version: $version
Depends: ${depends//,/, }
Installed-Size: $(du -sk --apparent-size "$root/usr" | cut -f1)
END
dpkg-deb --root-owner-group -Zgzip --build "$root" "$out/${files[1]}" >/dev/null

(cd "$out" && sha256sum "${files[@]}" | tee SHA256SUMS)
