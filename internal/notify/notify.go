// Package notify tells a webhook, such as ntfy, that a request is waiting.
package notify

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strconv"
	"syscall"
	"time"

	"interlock/internal/approval"
	"interlock/internal/config"
	"interlock/internal/describe"
	"interlock/internal/store"
)

// Sink is the name of a [Webhook] in the outbox.
const Sink = "notify"

// Webhook is an outbox sink.
type Webhook struct {
	Config config.Notify
	Store  *store.Store
	// PublicURL is where people reach the page.
	PublicURL string
}

// told has a row for each waiting request that the webhook has heard of.
const told store.Table[bool] = "notify_told"

// client follows no redirect, which would pass the URL on and turn the POST into a GET.
var client = &http.Client{
	Timeout:       10 * time.Second,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Deliver posts once for a request that is still pending, and ignores all else.
// If the webhook's answer is lost it posts again, since silence is the worse error.
func (w Webhook) Deliver(ctx context.Context, subject store.Subject) (again time.Time, err error) {
	if subject.Kind != store.SubjectRequest {
		return again, nil
	}
	var r *approval.Request
	var done bool
	err = w.Store.View(func(tx *store.Tx) error {
		r = tx.Request(subject.ID)
		done, _ = told.Get(tx, subject.ID)
		return nil
	})
	if err != nil || done || r == nil || r.Status != approval.Pending || !time.Now().Before(r.ExpiresAt) {
		return again, err
	}
	if again, err = w.post(ctx, w.eventOf(r)); err != nil || !again.IsZero() {
		return again, err
	}
	return again, w.Store.Update(func(tx *store.Tx) error { told.PutUntil(tx, r.ID, true, r.ExpiresAt); return nil })
}

// event is the JSON body. It has no command and no reason, since a webhook is often public.
type event struct {
	Event     string    `json:"event"`
	ID        string    `json:"id"`
	Title     string    `json:"title"`
	Agent     string    `json:"agent"`
	Rules     []string  `json:"rules"`
	URL       string    `json:"url"`
	ExpiresAt time.Time `json:"expires_at"`
}

func (w Webhook) eventOf(r *approval.Request) event {
	d := describe.Of(r, nil, time.Now())
	e := event{Event: "request.pending", ID: r.ID, Title: d.Title, Agent: r.Agent, URL: w.PublicURL + "/requests/" + r.ID, ExpiresAt: r.ExpiresAt}
	for _, review := range d.Reviews {
		e.Rules = append(e.Rules, review.Rule)
	}
	return e
}

func (w Webhook) request(ctx context.Context, e event) (*http.Request, error) {
	// ntfy turns a longer message into an attachment.
	const longestTitle = 500
	body := fmt.Appendf(nil, "Agent %s asks: %.*s\n%s\n", e.Agent, longestTitle, e.Title, e.URL)
	header := http.Header{"Content-Type": {"text/plain; charset=utf-8"}, "Title": {"A request is waiting"}, "Click": {e.URL}}
	if w.Config.Format == config.FormatJSON {
		var err error
		if body, err = json.Marshal(e); err != nil {
			return nil, err
		}
		header = http.Header{"Content-Type": {"application/json"}}
	}
	if w.Config.Token != "" {
		header.Set("Authorization", "Bearer "+string(w.Config.Token))
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, string(w.Config.URL), bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("notify.url is not a URL")
	}
	request.Header = header
	return request, nil
}

// post returns when to try again if the webhook asks for a pause.
func (w Webhook) post(ctx context.Context, e event) (again time.Time, err error) {
	request, err := w.request(ctx, e)
	if err != nil {
		return again, err
	}
	response, err := client.Do(request)
	if err != nil {
		return again, fmt.Errorf("notify.url did not answer: %s", cause(err))
	}
	defer response.Body.Close()
	seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16)
	switch code := response.StatusCode; {
	case code/100 == 2:
		return again, nil
	case code == http.StatusTooManyRequests && seconds > 0:
		return time.Now().Add(time.Duration(seconds) * time.Second), nil
	default:
		// The body and the status text are the server's, and may quote the URL.
		return again, fmt.Errorf("notify.url answered %d %s", code, http.StatusText(code))
	}
}

// cause says why a request failed in words that hold no part of its URL, whose
// host, too, may be the key.
func cause(err error) string {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return "its host name could not be resolved"
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "its certificate is not trusted for that name"
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error()
	}
	if os.IsTimeout(err) {
		return "it timed out"
	}
	return "the connection ended, or the answer was not HTTP"
}
