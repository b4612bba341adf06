# Alpine's own programs are busybox's, apart from apk.
tags:
  docker.io/library/alpine: 'latest|edge|3|3\.(1?\d|2[0-5])(\.1?\d)?'
cmd: [/bin/sh]
