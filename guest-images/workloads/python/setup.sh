# shellcheck shell=bash disable=SC2154
ln -s /usr/bin/python3 usr/local/bin/python
ln -s /usr/bin/python3 usr/local/bin/python3
rm -rf usr/lib/python3.13/{test,sitecustomize.py}
# Each container would otherwise compile what it imports, which takes an emulated guest many seconds.
chroot "$root" python3 -m compileall -q --invalidation-mode unchecked-hash -s /layer -p / /layer/usr/lib/python3.13
echo "PYTHON_VERSION=$(version_of python3.13-minimal)" >>"$OUT/env"
