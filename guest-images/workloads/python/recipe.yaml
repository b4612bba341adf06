tags:
  docker.io/library/python: 'latest|alpine|slim|(3|3\.([4-9]|1[0-5])(\.[12]?\d)?)(-slim)?(-DISTRO)?'
packages: [python3-minimal, python3.13-minimal, libpython3.13-minimal, libpython3.13-stdlib, media-types, netbase]
cmd: [python3]
env: [LANG=C.UTF-8]
