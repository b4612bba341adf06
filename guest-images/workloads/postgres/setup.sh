# shellcheck shell=bash
add_user postgres 999 999 /var/lib/postgresql
install -d -o 999 -g 999 -m 1777 var/lib/postgresql/data run/postgresql
mkdir docker-entrypoint-initdb.d
ln -s /usr/lib/postgresql/17/bin/{createdb,pg_dump,pg_isready,psql} usr/bin/
sed -i "s/^#listen_addresses = .*/listen_addresses = '*'/" usr/share/postgresql/17/postgresql.conf.sample
# The JIT compiler needs LLVM, which is larger than all the rest.
rm -r usr/lib/postgresql/17/lib/{bitcode,llvmjit*,pgxs}
echo "PG_VERSION=$(version_of postgresql-17)" >>"$OUT/env"
