tags:
  docker.io/library/postgres: 'latest|alpine|(9|1[0-8])(\.[12]?\d)?(-DISTRO)?'
packages: [postgresql-17, postgresql-client-17, tzdata]
entrypoint: [docker-entrypoint.sh]
cmd: [postgres]
path: /usr/lib/postgresql/17/bin
env: [LANG=C.UTF-8, PG_MAJOR=17, PGDATA=/var/lib/postgresql/data]
volumes: [/var/lib/postgresql/data]
ports: [5432/tcp]
stop_signal: SIGINT
