package pvesim

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"strings"
)

// statusUnreachable is what a node answers when it cannot reach the next hop.
const statusUnreachable = 595

// statusError is an error as Proxmox sends it: the message is the reason phrase.
type statusError struct {
	status int
	reason string
	errors map[string]string
	// bare refusals come from the transport and have no JSON body.
	bare bool
}

func (r *statusError) Error() string { return r.reason }

// failf is Proxmox's ordinary failure, "not found" included.
func failf(format string, args ...any) error {
	return &statusError{status: http.StatusInternalServerError, reason: fmt.Sprintf(format, args...)}
}

func badParameters(problems map[string]string) error {
	return &statusError{status: http.StatusBadRequest, reason: "Parameter verification failed.", errors: problems}
}

func badParameter(name, format string, args ...any) error {
	return badParameters(map[string]string{name: fmt.Sprintf(format, args...)})
}

func notImplemented(r Request) error {
	return &statusError{status: http.StatusNotImplemented, reason: fmt.Sprintf("Method '%s' not implemented", r)}
}

func transportRefusal(status int, reason string) error {
	return &statusError{status: status, reason: reason, bare: true}
}

// write takes over the connection, since net/http sends only standard reason
// phrases. Proxmox too closes the connection after an error.
func (r *statusError) write(w http.ResponseWriter) {
	var body []byte
	if !r.bare && r.status < statusUnreachable {
		answer := object{"data": nil, "message": r.reason + "\n"}
		if r.errors != nil {
			answer["errors"] = r.errors
		}
		body = encode(answer)
	}
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return // The answer is being discarded.
	}
	defer conn.Close()
	line, _, _ := strings.Cut(strings.ReplaceAll(r.reason, "\r", "\n"), "\n")
	fmt.Fprintf(conn, "HTTP/1.1 %d %s\r\nConnection: close\r\nContent-Type: %s\r\nContent-Length: %d\r\n\r\n%s",
		r.status, line, contentType, len(body), body)
}

// encode leaves keys in random order, as Proxmox does.
func encode(answer object) []byte {
	body, err := json.Marshal(answer, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		panic(err)
	}
	return body
}

// first returns the first of several checks' errors.
func first(errs ...error) error { return cmp.Or(errs...) }
