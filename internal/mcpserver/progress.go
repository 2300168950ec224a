package mcpserver

import (
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"interlock/internal/approval"
	"interlock/internal/fault"
)

// A progress notice names its request and status under these keys of its
// _meta, so that whoever then loses the call knows what to wait for.
const (
	requestKey = "interlock/request_id"
	statusKey  = "interlock/status"
)

// progress returns the function that tells a client how its request stands, if it asked to be told.
func (s *Server) progress(c call) func(*approval.Request) {
	token := c.Params.GetProgressToken()
	notices := 0.0
	return func(r *approval.Request) {
		if token == nil {
			return
		}
		notices++
		// A client that has gone is noticed through the call's context.
		_ = c.Session.NotifyProgress(c.ctx, &mcp.ProgressNotificationParams{
			Meta:          mcp.Meta{requestKey: r.ID, statusKey: r.Status},
			ProgressToken: token, Progress: notices, Message: s.summary(r),
		})
	}
}

// CutOff is the reply that a relay gives to a call whose answer it lost. The
// notice is the call's last one, or nil.
func CutOff(notice *mcp.ProgressNotificationParams) (*mcp.CallToolResult, error) {
	const lost = "The connection to Interlock broke"
	if notice == nil {
		out := refusal(fault.New(fault.OutcomeUnknown, "%s before it answered. It may have taken the call.", lost).
			Fix("Call list_requests. If the call is there, wait_request gives its outcome. If it is not, nothing ran: call again."))
		out.Status = approval.Unknown
		return out.result()
	}
	id, _ := notice.Meta[requestKey].(string)
	status, _ := notice.Meta[statusKey].(string)
	return reply{
		Status: approval.Status(status), RequestID: id, Summary: lost + ". Last heard: " + notice.Message,
		Next: "Interlock keeps the request. Call wait_request with this request_id; do not repeat the call.",
	}.result()
}

// Refused is the reply that a relay gives to a call that it could not deliver.
func Refused(cause *fault.Error) (*mcp.CallToolResult, error) { return refusal(cause).result() }
