# shellcheck shell=bash
add_user redis 999 999 /data
# One program is the server and the checkers, by the name that it is run under.
ln -s redis-check-rdb usr/bin/redis-server
ln -s /usr/bin/redis-{benchmark,cli} usr/local/bin/
echo "REDIS_VERSION=$(version_of redis-tools)" >>"$OUT/env"
