package bridge

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
)

const (
	sessionHeader = "Mcp-Session-Id"
	versionHeader = "Mcp-Protocol-Version"
)

var (
	// errUndelivered means that sending the message again is safe.
	errUndelivered = errors.New("the daemon does not answer")
	errSessionLost = fmt.Errorf("%w in this session", errUndelivered)
	// errCutOff means that the daemon may have acted on the message.
	errCutOff = errors.New("the connection to the daemon broke")
)

func (in sessionID) header() http.Header {
	if in.id == "" {
		return http.Header{}
	}
	return http.Header{sessionHeader: {in.id}, versionHeader: {in.version}}
}

// header repeats what the stateless era wants to be told beside the body.
func (c *call) header() http.Header {
	header := http.Header{versionHeader: {c.params.Meta.Version}, "Mcp-Method": {c.Method}}
	if name := c.params.Name; strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' || r == '=' }) {
		header.Set("Mcp-Name", "=?base64?"+base64.StdEncoding.EncodeToString([]byte(name))+"?=")
	} else if c.Method == callTool {
		header.Set("Mcp-Name", name)
	}
	return header
}

// send makes one HTTP request. Its error says whether any of it can have arrived.
func (b *bridge) send(ctx context.Context, method string, header http.Header, body []byte) (*http.Response, error) {
	var dialled, written atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn:      func(string) { dialled.Store(true) },
		WroteHeaders: func() { written.Store(true) },
	})
	request, err := http.NewRequestWithContext(ctx, method, b.Endpoint, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = header
	header.Set("Authorization", "Bearer "+b.Token)
	header.Set("Content-Type", "application/json")
	header.Set("Accept", "application/json, text/event-stream")
	response, err := b.Client.Do(request)
	switch _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); {
	case err == nil:
		return response, nil
	case written.Load():
		return nil, fmt.Errorf("%w: %w", errCutOff, err)
	case untrusted:
		return nil, fmt.Errorf("%w (for a private CA, set INTERLOCK_CA_FILE)", err)
	case dialled.Load():
		return nil, fmt.Errorf("%w: %w", errUndelivered, err)
	default:
		return nil, err // time will not cure it
	}
}

// exchange sends a call and returns its response. What comes before that goes to during.
func (b *bridge) exchange(ctx context.Context, in sessionID, c *call, during func(message)) (message, http.Header, error) {
	header := in.header()
	if c.stateless() {
		header = c.header()
	}
	response, err := b.send(ctx, http.MethodPost, header, encode(c.message))
	if err != nil {
		return message{}, nil, err
	}
	defer response.Body.Close()
	var answer message
	// The body is read to its end, so that the connection can be used again.
	for data := range payloads(response) {
		switch m, refusal := decode(data); {
		case refusal != nil: // a proxy's page, say
		case m.Method == "":
			answer = m
		default:
			during(m)
		}
	}
	switch status := response.StatusCode; {
	case answer.Version != "":
		return answer, response.Header, nil
	case status == http.StatusNotFound && in.id != "":
		err = errSessionLost
	case status == http.StatusUnauthorized:
		err = errors.New("the daemon knows no agent with the token in INTERLOCK_TOKEN")
	case status >= http.StatusInternalServerError:
		err = fmt.Errorf("%w: a proxy answered %s", errCutOff, response.Status)
	case status == http.StatusOK && isStream(response):
		err = errCutOff
	default:
		err = fmt.Errorf("%s answered %s, and no MCP: is INTERLOCK_URL right?", b.Endpoint, response.Status)
	}
	return message{}, nil, err
}

func isStream(response *http.Response) bool {
	return strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream")
}

// payloads yields the body, or the data of each of its events. What a broken connection cut short is left out.
func payloads(response *http.Response) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if !isStream(response) {
			if body, err := io.ReadAll(response.Body); err == nil {
				yield(body)
			}
			return
		}
		// The daemon puts each message on one line.
		for reader := bufio.NewReader(response.Body); ; {
			line, err := reader.ReadBytes('\n')
			if data, found := bytes.CutPrefix(line, []byte("data:")); err != nil || found && !yield(data) {
				return
			}
		}
	}
}
