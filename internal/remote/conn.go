//go:build linux

package remote

import (
	"context"
	"io"
	"net"
)

// DialContext connects to an address inside the guest. Closing the connection ends its reads and
// writes at once, whereas those of a bare SSH channel wait until the guest agrees to the close.
func (c *Client) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	channel, err := c.Client.DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	near, far := net.Pipe()
	go relay(channel, far)
	go relay(far, channel)
	return near, nil
}

func relay(to io.WriteCloser, from io.Reader) {
	defer to.Close()
	_, _ = io.Copy(to, from) // either end sees a failure as the other's close
}
