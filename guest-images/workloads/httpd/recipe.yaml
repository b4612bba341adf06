tags:
  docker.io/library/httpd: 'latest|alpine|(2|2\.[24]|2\.4\.[1-6]\d)(-DISTRO)?'
packages: [apache2-bin, apache2-utils, media-types]
cmd: [httpd-foreground]
path: /usr/local/apache2/bin
env: [HTTPD_PREFIX=/usr/local/apache2]
workdir: /usr/local/apache2
ports: [80/tcp]
stop_signal: SIGWINCH
