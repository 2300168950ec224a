package bridge

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// The methods that the bridge must know.
const (
	initialize  = "initialize"
	initialized = "notifications/initialized"
	cancelled   = "notifications/cancelled"
	progress    = "notifications/progress"
	callTool    = "tools/call"
)

const jsonRPC = "2.0"

// message is a JSON-RPC message whose content passes through as it was written.
type message struct {
	Version string         `json:"jsonrpc"`
	ID      jsontext.Value `json:"id,omitzero"`
	Method  string         `json:"method,omitzero"`
	Params  jsontext.Value `json:"params,omitzero"`
	Result  jsontext.Value `json:"result,omitzero"`
	Error   *jsonrpc.Error `json:"error,omitzero"`
}

// asWritten leaves a bad argument for the daemon to refuse, which names it.
var asWritten = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true))

func decode(data []byte) (m message, refusal *jsonrpc.Error) {
	err := json.Unmarshal(data, &m, asWritten)
	switch {
	case err != nil && !jsontext.Value(data).IsValid(asWritten):
		return m, &jsonrpc.Error{Code: jsonrpc.CodeParseError, Message: "The message is not JSON."}
	case err != nil, m.Version != jsonRPC, m.Method == "" && m.Result == nil && m.Error == nil,
		m.Method != "" && m.ID != nil && m.ID.Kind() != '"' && m.ID.Kind() != '0':
		return m, &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: "The message is not one JSON-RPC 2.0 request, notification or response."}
	}
	return m, nil
}

// encode takes only values whose raw parts have been decoded, and so cannot fail.
func encode(value any) jsontext.Value {
	data, _ := json.Marshal(value, asWritten)
	return data
}

func failure(id jsontext.Value, code int64, text string) message {
	return message{Version: jsonRPC, ID: id, Error: &jsonrpc.Error{Code: code, Message: text}}
}

// idOf finds the id in the beginning of a message, or returns null.
func idOf(beginning []byte) jsontext.Value {
	var m message
	if _ = json.UnmarshalDecode(jsontext.NewDecoder(bytes.NewReader(beginning), asWritten), &m); m.ID == nil {
		return null
	}
	return m.ID
}

type cancellation struct {
	RequestID jsontext.Value `json:"requestId"`
}

// cancels returns the id that a message cancels, or nil.
func (m message) cancels() jsontext.Value {
	var params cancellation
	if m.Method != cancelled || json.Unmarshal(m.Params, &params, asWritten) != nil {
		return nil
	}
	return params.RequestID
}

// callParams are the parameters of a call, as far as the bridge reads them.
type callParams struct {
	Name string `json:"name,omitzero"`
	Meta struct {
		// Version is set in the stateless era.
		Version       string         `json:"io.modelcontextprotocol/protocolVersion,omitzero"`
		ProgressToken jsontext.Value `json:"progressToken,omitzero"`
		Rest          jsontext.Value `json:",embed"`
	} `json:"_meta"`
	Rest jsontext.Value `json:",embed"`
}
