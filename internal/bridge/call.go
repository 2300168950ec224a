package bridge

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"interlock/internal/fault"
	"interlock/internal/mcpserver"
	"interlock/internal/tools"
)

// call is a request of the client's, on its way.
type call struct {
	message
	params callParams
	cancel context.CancelFunc
	// quiet is set if only the bridge asked for progress.
	quiet bool
	// notice is the latest progress, which names the daemon's request.
	notice *mcp.ProgressNotificationParams
}

// newCall makes every tool call ask for progress, so that one which is cut off
// can still be answered with its request's id.
func newCall(m message) *call {
	c := &call{message: m}
	if json.Unmarshal(m.Params, &c.params, asWritten) == nil && m.Method == callTool && c.params.Meta.ProgressToken == nil {
		c.quiet, c.params.Meta.ProgressToken = true, m.ID
		c.Params = encode(c.params)
	}
	return c
}

func (c *call) stateless() bool { return c.params.Meta.Version != "" }

// repeatable reports whether the call may be sent again although the daemon
// may have taken it. No change is: it could have again: true, or have failed
// half-way, and would then not count as a repeat.
func (c *call) repeatable() bool {
	return c.Method != callTool || c.notice == nil &&
		slices.ContainsFunc(mcpserver.Definitions(), func(d tools.Definition) bool { return d.Name == c.params.Name && d.ReadOnly })
}

// relay answers a call, unless the client cancels it.
func (b *bridge) relay(ctx context.Context, c *call) {
	response, err := b.insist(ctx, c)
	if ctx.Err() != nil {
		return
	}
	if err != nil {
		b.Log.Warn("a call failed", "method", c.Method, "error", err)
		response = c.excuse(err)
	}
	response.ID = c.ID
	b.write(response)
}

// insist sends a call until it is answered, for as long as that is safe and the daemon may be restarting.
func (b *bridge) insist(ctx context.Context, c *call) (message, error) {
	var deadline time.Time
	for {
		response, err := b.attempt(ctx, c)
		if errors.Is(err, errCutOff) && c.repeatable() {
			err = errors.Join(errUndelivered, err)
		}
		if deadline.IsZero() {
			deadline = time.Now().Add(patience)
		}
		if !errors.Is(err, errUndelivered) || time.Now().After(deadline) {
			return response, err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return message{}, ctx.Err()
		}
	}
}

func (b *bridge) attempt(ctx context.Context, c *call) (message, error) {
	if c.Method == initialize {
		return b.beginSession(ctx, c)
	}
	var in sessionID
	if !c.stateless() {
		var err error
		if in, err = b.liveSession(ctx); err != nil {
			return message{}, err
		}
	}
	defer b.withdrawQuestions(c, nil)
	response, _, err := b.exchange(ctx, in, c, func(m message) { b.pass(in, c, m) })
	if errors.Is(err, errSessionLost) {
		b.session.lose(in)
	}
	return response, err
}

// pass gives the client what the daemon says during a call.
func (b *bridge) pass(in sessionID, c *call, m message) {
	switch {
	case m.ID != nil:
		m.ID = b.questions.add(question{call: c, session: in, id: m.ID})
	case m.Method == cancelled:
		b.withdrawQuestions(c, m.cancels())
		return
	case m.Method == progress:
		if notice := new(mcp.ProgressNotificationParams); json.Unmarshal(m.Params, notice) == nil {
			c.notice = notice
		}
		if c.quiet {
			return
		}
	}
	b.write(m)
}

// excuse is the answer to a call that the daemon did not answer. A tool call
// gets the usual envelope, which the model reads.
func (c *call) excuse(err error) message {
	var result *mcp.CallToolResult
	switch {
	case c.Method != callTool:
	case errors.Is(err, errUndelivered):
		result, _ = mcpserver.Refused(fault.New(fault.Unreachable, "Interlock's daemon does not answer, and this call changed nothing.").
			Fix("Call again later; open requests are kept. If it lasts, tell the operator."))
	case errors.Is(err, errCutOff):
		result, _ = mcpserver.CutOff(c.notice)
	}
	if result == nil {
		return failure(c.ID, jsonrpc.CodeInternalError, err.Error())
	}
	complete := struct {
		Type   string         `json:"resultType,omitzero"`
		Result jsontext.Value `json:",embed"`
	}{Result: encode(result)}
	if c.stateless() {
		complete.Type = "complete"
	}
	return message{Version: jsonRPC, Result: encode(complete)}
}
