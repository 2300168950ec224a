package proxmox

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"interlock/internal/fault"
)

const (
	// statusNodeUnreachable means that pveproxy could not connect to the next
	// hop. The statuses above it mean that it lost a hop that it had reached.
	statusNodeUnreachable = 595
	maxErrorText          = 1000
)

// answer is an HTTP response.
type answer struct {
	status int
	reason string
	// Data is empty, and not even null, if the body is not Proxmox's envelope.
	Data    jsontext.Value    `json:"data"`
	Message string            `json:"message"`
	Errors  map[string]string `json:"errors"`
}

func parseAnswer(status int, reason string, body []byte) answer {
	var a answer
	if json.Unmarshal(body, &a, lenient) != nil {
		a = answer{}
	}
	a.status, a.reason = status, reason
	return a
}

// conclusive reports whether the answer says what became of the request. A
// reverse proxy's error page does not, nor does pveproxy's word on a lost hop.
func (a answer) conclusive() bool {
	switch a.status {
	case http.StatusOK, http.StatusInternalServerError:
		return len(a.Data) > 0
	case http.StatusNotImplemented:
		return true
	default:
		return a.status >= http.StatusBadRequest && a.status < http.StatusInternalServerError
	}
}

// failures gives a meaning to the texts that Proxmox sends with status 500,
// which it uses for every ordinary failure. The first match stands.
var failures = []struct {
	text string
	code fault.Code
}{
	{".conf' does not exist", fault.GuestNotFound},
	{"guest agent is not running", fault.GuestAgentDown},
	{"No QEMU guest agent configured", fault.GuestAgentDown},
	{"Agent error", fault.BackendError}, // the rest of that text is the guest's
	{"is locked (", fault.Busy},
	{"can't lock file", fault.Busy},
	{"already exists", fault.Conflict},
	{"already running", fault.Conflict},
	{"not running", fault.Conflict},
	{"is running", fault.Conflict},
	{"protection mode enabled", fault.Conflict},
	{"checksum mismatch", fault.Conflict},
	{"detected modified configuration", fault.Conflict},
	{"does not exist", fault.NotFound},
	{"no such", fault.NotFound},
}

// outcome turns a conclusive answer into its data or its fault.
func (t *transport) outcome(m message, a answer) (jsontext.Value, error) {
	if a.status == http.StatusOK {
		return a.Data, nil
	}
	text := t.describe(m, a)
	refusal := func(code fault.Code) *fault.Error {
		return fault.New(code, "Cluster %s refused %s: %s", t.cluster, m, text)
	}
	switch a.status {
	case http.StatusBadRequest:
		if strings.Contains(a.Errors["upid"], "no such task") {
			return nil, refusal(fault.NotFound).Fix("Call list_tasks to find the UPID.")
		}
		return nil, refusal(fault.InvalidArgument)
	case http.StatusUnauthorized:
		return nil, fault.New(fault.BackendAuth, "Cluster %s refused Interlock's API token: it is wrong, expired or disabled.", t.cluster).
			Fix("The operator must correct token_id and token_secret under [proxmox.%s].", t.cluster)
	case http.StatusForbidden:
		return nil, refusal(fault.BackendForbidden).
			Fix("The operator must grant the privilege that the message names, to both the token of [proxmox.%s] and its user.", t.cluster)
	case http.StatusNotImplemented:
		return nil, refusal(fault.Unsupported)
	case http.StatusInternalServerError:
		for _, failure := range failures {
			if strings.Contains(cmp.Or(a.Message, a.reason), failure.text) {
				return nil, refusal(failure.code)
			}
		}
	}
	return nil, refusal(fault.BackendError)
}

// describe returns what an answer says went wrong, without secrets.
func (t *transport) describe(m message, a answer) string {
	parts := []string{fmt.Sprint(a.status), strings.TrimSpace(cmp.Or(a.Message, a.reason))}
	for _, name := range slices.Sorted(maps.Keys(a.Errors)) {
		parts = append(parts, fmt.Sprintf("(%s: %s)", name, strings.TrimSpace(a.Errors[name])))
	}
	if len(a.Data) == 0 && !a.conclusive() && a.status < statusNodeUnreachable {
		parts = append(parts, "(which is not an answer of the Proxmox API)")
	}
	text := append(Secrets{string(t.secret)}, m.secrets...).Scrub(strings.Join(parts, " "))
	if len(text) > maxErrorText {
		text = text[:maxErrorText] + "…"
	}
	return strings.ToValidUTF8(text, "")
}

func (t *transport) unreachable(base *url.URL, err error) *fault.Error {
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fault.New(fault.TLSUntrusted, "The certificate of cluster %s at %s is not trusted: %v.", t.cluster, base.Host, untrusted.Err).
			Fix("The operator must set ca_file under [proxmox.%s] to a copy of /etc/pve/pve-root-ca.pem, or correct fingerprints.", t.cluster)
	}
	return fault.New(fault.Unreachable, "Cluster %s did not answer at %s: %s.", t.cluster, base.Host, cause(err))
}

func (t *transport) undelivered(m message, a answer) *fault.Error {
	return fault.New(fault.Unreachable, "Cluster %s could not serve %s: %s.", t.cluster, m, t.describe(m, a))
}

func (t *transport) unknown(m message, why string) *fault.Error {
	return fault.New(fault.OutcomeUnknown, "%s was sent to cluster %s and may have run, but its answer was lost: %s.", m, t.cluster, why)
}

// cause words a network error.
func cause(err error) string {
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return "timed out"
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return "the connection was closed"
	default:
		return err.Error()
	}
}

// merge reports every URL's failure. If one may pass, the whole may.
func merge(failures []*fault.Error) error {
	merged := *failures[0]
	var messages []string
	for _, failure := range failures {
		if failure.Retryable {
			merged = *failure
		}
		messages = append(messages, failure.Message)
	}
	merged.Message = strings.Join(slices.Compact(messages), " ")
	return &merged
}
