#!/bin/bash
# Runs before the agent is stopped. In a shutdown it gives the host time to take the last
# command lines, which the agent holds only in memory. The host hangs up when it has them.
[[ $(systemctl is-system-running) == stopping ]] || exit 0

# await_hangup SECONDS succeeds once nothing is connected to the agent.
await_hangup() {
	local deadline=$((SECONDS + $1))
	while [[ $(ss -xH src /run/lab/agent.sock) ]]; do
		((SECONDS < deadline)) || return 1
		sleep 0.3
	done
}

# The command that asked for the shutdown ends meanwhile.
await_hangup 2 && exit
# The end of a recorded shell records its open line, and has the host ask why it ended.
pkill -HUP --parent "$MAINPID" --full -- --rcfile
await_hangup 20
