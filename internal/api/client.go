package api

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
)

// Client calls a daemon's API as one person.
type Client struct {
	// URL is the daemon's origin, with no slash at its end.
	URL   string
	Token string
	HTTP  *http.Client
}

// Get decodes the reply to a GET of a path such as /api/requests.
func (c *Client) Get[T any](ctx context.Context, path string) (T, error) {
	return c.call[T](ctx, http.MethodGet, path, nil)
}

// Post sends a body as JSON, and decodes the reply.
func (c *Client) Post[T any](ctx context.Context, path string, body any) (T, error) {
	return c.call[T](ctx, http.MethodPost, path, body)
}

func (c *Client) call[T any](ctx context.Context, method, path string, body any) (value T, err error) {
	reply, err := c.Open(ctx, method, path, body)
	if err != nil {
		return value, err
	}
	defer reply.Close()
	if err := json.UnmarshalRead(reply, &value); err != nil {
		return value, fmt.Errorf("%s did not answer as Interlock does: %w", c.URL, err)
	}
	return value, nil
}

// Open returns the body of a reply, which the caller must close. The daemon's
// refusal comes back as a *fault.Error.
func (c *Client) Open(ctx context.Context, method, path string, body any) (io.ReadCloser, error) {
	var sent bytes.Buffer
	if body != nil {
		if err := json.MarshalWrite(&sent, body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.URL+path, &sent)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.Token)
	request.Header.Set("Content-Type", "application/json")
	reply, err := c.HTTP.Do(request)
	if err != nil {
		return nil, err
	}
	if reply.StatusCode == http.StatusOK {
		return reply.Body, nil
	}
	defer reply.Body.Close()
	var refused refusal
	if json.UnmarshalRead(io.LimitReader(reply.Body, MaxBody), &refused) != nil || refused.Error == nil {
		return nil, fmt.Errorf("%s did not answer as Interlock does: %d %s", c.URL, reply.StatusCode, http.StatusText(reply.StatusCode))
	}
	return nil, refused.Error
}
