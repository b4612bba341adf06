#!/bin/bash
# Makes a database on first start, from the variables that upstream's image takes, and runs the server.
set -euo pipefail
shopt -s nullglob
[[ ${1-} != -* ]] || set -- postgres "$@"
[[ ${1-} == postgres ]] || exec "$@"

if ((EUID == 0)); then
	mkdir -p "$PGDATA"
	chown -R postgres "$PGDATA" /var/run/postgresql
	exec setpriv --reuid postgres --regid postgres --clear-groups "$0" "$@"
fi
[[ ! -s $PGDATA/PG_VERSION ]] || exec "$@"

for name in POSTGRES_{PASSWORD,USER,DB}; do
	file=${name}_FILE
	[[ -z ${!file-} ]] || export "$name=$(<"${!file}")"
done
export POSTGRES_USER=${POSTGRES_USER:-postgres}
export POSTGRES_DB=${POSTGRES_DB:-$POSTGRES_USER}
method=${POSTGRES_HOST_AUTH_METHOD:-scram-sha-256}
if [[ -z ${POSTGRES_PASSWORD-} && $method != trust ]]; then
	echo 'Error: Database is uninitialized and superuser password is not specified.' >&2
	echo '       Set POSTGRES_PASSWORD, or POSTGRES_HOST_AUTH_METHOD=trust to let anyone in.' >&2
	exit 1
fi

read -ra options <<<"${POSTGRES_INITDB_ARGS-}"
initdb --no-sync --no-instructions --auth=trust --username="$POSTGRES_USER" \
	--pwfile=<(echo "${POSTGRES_PASSWORD-}") "${options[@]}"
echo "host all all all $method" >>"$PGDATA/pg_hba.conf"

# Other pods cannot reach this first server.
pg_ctl start --timeout=3600 --options="-c listen_addresses=''"
[[ $POSTGRES_DB == postgres ]] || createdb --username="$POSTGRES_USER" -- "$POSTGRES_DB"
sql() { psql --set=ON_ERROR_STOP=1 --username="$POSTGRES_USER" --dbname="$POSTGRES_DB"; }
for file in /docker-entrypoint-initdb.d/*; do
	case $file in
	*.sh) bash -e "$file" ;;
	*.sql) sql <"$file" ;;
	*.sql.gz) zcat "$file" | sql ;;
	esac
done
pg_ctl stop --timeout=3600
exec "$@"
