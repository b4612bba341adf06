package shell

import (
	"context"
	"errors"
	"time"

	"example.com/lab/internal/transcript"
	"example.com/lab/internal/wait"
)

// own is the shell for what lab asks on its own account, so that no action is disturbed.
const own Name = "lab"

// ShuttingDown reports whether the guest is on its way to a reboot. Its agent
// then goes on answering until every Client has been closed, or for some seconds.
func (c *Client) ShuttingDown(ctx context.Context) (bool, error) {
	ask := Command{Shell: own, Text: `[[ $(systemctl is-system-running) == stopping ]]`, Timeout: 10 * time.Second}
	result, err := c.Run(ctx, ask)
	if result.Ended == transcript.TimedOut { // or was cut short by another Client's asking
		if err := wait.Sleep(ctx, time.Second); err != nil {
			return false, err
		}
		result, err = c.Run(ctx, ask)
	}
	return err == nil && result.Exit == 0, err
}

// AwaitRestart waits until an agent answers whose epoch is not the one given.
func (c *Client) AwaitRestart(ctx context.Context, epoch string) error {
	return c.Within(ctx, 2*Patience, func(ctx context.Context) error {
		for c.Epoch() == epoch {
			c.Close()
			if err := wait.Sleep(ctx, time.Second); err != nil {
				return err
			}
			if err := c.Ping(ctx, Patience); err != nil {
				return err
			}
		}
		return nil
	})
}

// AwaitReboot waits for the end of a reboot that is under way, and reports whether
// there has been one since the agent's last answer.
func (c *Client) AwaitReboot(ctx context.Context) (rebooted bool, err error) {
	epoch := c.Epoch()
	shuttingDown, err := c.ShuttingDown(ctx)
	if err != nil && !errors.Is(err, ErrRestarted) {
		return false, err
	}
	if shuttingDown {
		return true, c.AwaitRestart(ctx, epoch)
	}
	return c.Epoch() != epoch, nil
}

// clusterStarted waits for the guest's services, and for its API server if the kubelet is to start one.
const clusterStarted = `systemctl is-system-running --wait
while [[ -e /etc/kubernetes/manifests/kube-apiserver.yaml ]] && systemctl --quiet is-active kubelet; do
	curl --fail --silent --insecure --noproxy '*' https://127.0.0.1:6443/readyz && break
	sleep 2
done`

// AwaitCluster gives the cluster of a guest that has just booted time to start. One that
// does not start is no error: a lab may intend that.
func (c *Client) AwaitCluster(ctx context.Context) error {
	_, err := c.Run(ctx, Command{Shell: own, Text: clusterStarted, Timeout: Patience})
	return err
}
