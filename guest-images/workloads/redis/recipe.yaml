tags:
  docker.io/library/redis: 'latest|alpine|[3-8](\.[02468](\.[12]?\d)?)?(-DISTRO)?'
packages: [redis-tools]
entrypoint: [docker-entrypoint.sh]
cmd: [redis-server]
workdir: /data
volumes: [/data]
ports: [6379/tcp]
