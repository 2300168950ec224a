package fault

// Code names a kind of failure. Agents act on codes, so they do not change.
type Code string

// The codes. [Codes] says what each means.
const (
	InvalidArgument Code = "invalid_argument"
	LimitExceeded   Code = "limit_exceeded"
	RequestNotFound Code = "request_not_found"

	GuestNotFound Code = "guest_not_found"
	NotFound      Code = "not_found"
	Conflict      Code = "conflict"
	Busy          Code = "busy"
	Unsupported   Code = "unsupported"

	PolicyDenied  Code = "policy_denied"
	PolicyError   Code = "policy_error"
	Unsatisfiable Code = "unsatisfiable"
	Frozen        Code = "frozen"
	Rejected      Code = "rejected"
	Expired       Code = "expired"
	Cancelled     Code = "cancelled"
	Stale         Code = "stale"

	Unreachable      Code = "unreachable"
	TLSUntrusted     Code = "tls_untrusted"
	HostKeyUnknown   Code = "host_key_unknown"
	BackendAuth      Code = "backend_auth"
	BackendForbidden Code = "backend_forbidden"
	BackendError     Code = "backend_error"
	GuestAgentDown   Code = "guest_agent_unavailable"
	TaskFailed       Code = "task_failed"
	CommandFailed    Code = "command_failed"
	Timeout          Code = "timeout"
	OutcomeUnknown   Code = "outcome_unknown"

	Forbidden Code = "forbidden"
	TooLate   Code = "too_late"

	StoreUnavailable Code = "store_unavailable"
	Internal         Code = "internal"
)

// About describes a code.
type About struct {
	Meaning string
	// Retryable means that the same call may succeed later, and is safe to make.
	Retryable bool
	Next      string
}

// Codes is the published list.
var Codes = map[Code]About{
	InvalidArgument: {"An argument is unknown, repeated, missing, of the wrong type or out of range.", false, "Correct the argument that the message names, and call again."},
	LimitExceeded:   {"The agent is past a stated limit.", true, "Wait for or cancel open requests, then call again."},
	RequestNotFound: {"The agent has no request with that id.", false, "Call list_requests to see your requests."},

	GuestNotFound: {"No guest has that VMID, or Interlock's token cannot see it.", false, "Call list_guests to find the VMID."},
	NotFound:      {"The cluster, node, host, storage, snapshot, task or file does not exist.", false, "Use a name that exists; list_targets shows clusters and hosts."},
	Conflict:      {"The target's state rules the call out, so nobody was asked.", false, "Change the state that the message names, then call again."},
	Busy:          {"The guest is locked by another operation.", true, "Call again when that operation has ended."},
	Unsupported:   {"This Proxmox version, guest type or configuration cannot do it.", false, "Choose another way, or tell the operator."},

	PolicyDenied:  {"A rule refused the call, or no rule allowed it.", false, "Do not look for a way around this. Tell your user which rule refused it."},
	PolicyError:   {"The policy failed, ran too long or returned a misshapen value.", false, "Tell the operator that the policy needs fixing."},
	Unsatisfiable: {"The configured people could never give the approvals that policy asks for.", false, "Tell the operator to add approvers or change the rule."},
	Frozen:        {"A person has frozen changes.", false, "Reads still work. An admin must lift the freeze."},
	Rejected:      {"A person said no.", false, "Do not repeat the call. Read the approver's comment and change course."},
	Expired:       {"The request did not start before its deadline.", true, "Nothing ran. Call again if it is still needed."},
	Cancelled:     {"The agent withdrew the request.", false, "Call again if it is needed after all."},
	Stale:         {"The target or the policy changed after the request was shown.", false, "Look at the target again, and ask anew if the change is still right."},

	Unreachable:      {"The cluster, node or host did not answer, and nothing was changed.", true, "Call again later. If it lasts, the operator should check the address and the network."},
	TLSUntrusted:     {"Proxmox's certificate does not match the configured CA or fingerprints.", false, "The operator must correct ca_file or fingerprints in Interlock's configuration."},
	HostKeyUnknown:   {"The SSH host's key is not in known_hosts_file, or differs from it.", false, "The operator must verify the host's key and add it to known_hosts_file."},
	BackendAuth:      {"Proxmox or the SSH host refused Interlock's credentials.", false, "The operator must correct the credentials in Interlock's configuration."},
	BackendForbidden: {"Interlock's Proxmox token or SSH user lacks a privilege.", false, "The operator must grant the privilege that the message names."},
	BackendError:     {"Proxmox or the SSH host answered with an error.", false, "Read the message, and look at the target before calling again."},
	GuestAgentDown:   {"The QEMU guest agent is not configured or not running.", true, "Wait for the guest to boot, or enable the agent option and install qemu-guest-agent."},
	TaskFailed:       {"The Proxmox task ran and failed.", false, "Read result.log, and look at the target before calling again."},
	CommandFailed:    {"A command in a change ended with an exit code that the step does not accept.", false, "Read the step's output. Later steps did not run."},
	Timeout:          {"The command outlasted timeout_seconds.", false, "Read what it printed, and check whether it is still running before calling again."},
	OutcomeUnknown:   {"The step may have been sent, and its outcome cannot be known.", false, "Look at the target to learn what happened. Interlock will not send it again; to ask anew, pass again: true."},

	Forbidden: {"This person may not do that.", false, "Ask someone who may."},
	TooLate:   {"The request is past the point where that counts, or the person has voted.", false, "Look at the request's status."},

	StoreUnavailable: {"Interlock could not be sure of its record, so it changed nothing then. The same call again finds any request that was stored.", true, "Call again later, and tell the operator if it lasts."},
	Internal:         {"A fault in Interlock. The daemon's log has the cause.", false, "Tell the operator."},
}
