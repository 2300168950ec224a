package mcpserver

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	// MaxMessage is the most bytes in one message from a client.
	MaxMessage = mcp.DefaultMaxRequestBodyBytes
	// bodyTime is how long a message may take to arrive.
	bodyTime = 30 * time.Second
)

// promptBodyOnly comes before authentication, since net/http reads on even
// after a refusal. It lifts the deadline itself at the end of the body.
func promptBodyOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength != 0 {
			_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyTime)) // it fails only on a closed connection
		}
		next.ServeHTTP(w, r)
	})
}

// wholeBodyOnly reads the message before the SDK spends a session on it, and
// keeps it in case the SDK's refusal must be reworded.
func wholeBodyOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, MaxMessage))
		switch _, tooLarge := errors.AsType[*http.MaxBytesError](err); {
		case tooLarge:
			refuse(w, http.StatusRequestEntityTooLarge, nil, jsonrpc.CodeInvalidRequest, fmt.Sprintf("The message is larger than %d bytes.", MaxMessage))
		case errors.Is(err, os.ErrDeadlineExceeded):
			refuse(w, http.StatusRequestTimeout, nil, jsonrpc.CodeInvalidRequest, fmt.Sprintf("The message did not arrive within %s.", bodyTime))
		case err != nil:
			refuse(w, http.StatusBadRequest, nil, jsonrpc.CodeParseError, "The message was cut short.")
		// The SDK would act on the first JSON value, and drop the rest in silence.
		case r.Method == http.MethodPost && !jsontext.Value(body).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)):
			refuse(w, http.StatusBadRequest, nil, jsonrpc.CodeParseError, "The message is not one JSON value, or is nested past a depth of 1,000.")
		default:
			if id, bad := badGreeting(r, body); bad {
				refuse(w, http.StatusBadRequest, id, jsonrpc.CodeInvalidParams, "The params of initialize must be an object, with protocolVersion, capabilities and clientInfo as MCP defines them.")
				return
			}
			r.Body = io.NopCloser(bytes.NewReader(body))
			next.ServeHTTP(&rewording{ResponseWriter: w, body: body}, r)
		}
	})
}

// badGreeting finds an initialize with unreadable params, to which the SDK
// would answer with the error code 0. Only a legacy message outside a session is parsed for it.
func badGreeting(r *http.Request, body []byte) (id any, bad bool) {
	if r.Header.Get("Mcp-Session-Id") != "" || isStateless(r) {
		return nil, false
	}
	message, _ := jsonrpc.DecodeMessage(body)
	request, ok := message.(*jsonrpc.Request)
	if !ok || request.Method != "initialize" {
		return nil, false
	}
	var params *mcp.InitializeParams
	err := json.Unmarshal(request.Params, &params, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return request.ID.Raw(), err != nil || params == nil
}

// rewording turns the plain text with which the SDK refuses a bad message into
// a JSON-RPC error. A good message is not decoded for it.
type rewording struct {
	http.ResponseWriter
	body    []byte
	refused bool
}

// served are the calls that a server of tools answers.
var served = []string{"initialize", "ping", "server/discover", "tools/list", "tools/call"}

func (w *rewording) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *rewording) WriteHeader(status int) {
	if w.refused = status == http.StatusBadRequest && strings.HasPrefix(w.Header().Get("Content-Type"), "text/plain"); !w.refused {
		w.ResponseWriter.WriteHeader(status)
	}
}

func (w *rewording) Write(text []byte) (int, error) {
	if !w.refused {
		return w.ResponseWriter.Write(text)
	}
	status, code := http.StatusBadRequest, int64(jsonrpc.CodeInvalidRequest)
	var id any
	message, _ := jsonrpc.DecodeMessage(w.body)
	if request, ok := message.(*jsonrpc.Request); ok {
		if id = request.ID.Raw(); request.IsCall() && !slices.Contains(served, request.Method) {
			// Legacy clients take any other status for a fault of the transport.
			status, code = http.StatusOK, jsonrpc.CodeMethodNotFound
		}
	}
	refuse(w.ResponseWriter, status, id, code, fmt.Sprintf("%.300s", bytes.TrimSpace(text)))
	return len(text), nil
}

// refuse answers with a JSON-RPC error. The id is nil if it cannot be known.
func refuse(w http.ResponseWriter, status int, id any, code int64, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	response := struct {
		Version string        `json:"jsonrpc"`
		ID      any           `json:"id"`
		Error   jsonrpc.Error `json:"error"`
	}{"2.0", id, jsonrpc.Error{Code: code, Message: message}}
	_ = json.MarshalWrite(w, response, jsontext.AllowInvalidUTF8(true)) // the client has gone
}
