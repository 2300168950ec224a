package proxmox

import (
	"context"
	"encoding/json/jsontext"
	"net/http"
)

// Client is a cluster that can be changed.
type Client struct{ *View }

// Send delivers a request at most once, and returns the data of its answer.
// If it may have arrived and no answer of Proxmox's came back, the error is
// [fault.OutcomeUnknown]. It also suits a GET that has an effect, such as a
// guest agent's exec-status.
func (c *Client) Send(ctx context.Context, request Request) (jsontext.Value, error) {
	if request.Method != http.MethodGet {
		defer c.inventory.drop()
	}
	data, _, err := c.transport.sendOnce(ctx, request)
	return data, err
}
