package proxmox

import (
	"context"
	"encoding/base64"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"interlock/internal/fault"
	"interlock/internal/plan"
)

// What Proxmox passes to a guest agent in one call, in bytes.
const (
	MaxAgentInput = 65536
	MaxAgentWrite = 46080
)

// Agent is the API path of a VM's QEMU guest agent.
type Agent string

// Agent returns the guest's agent.
func (r Ref) Agent() Agent { return Agent(r.Path() + "/agent") }

// Process is what a guest agent knows of a command. It has no output until it has exited.
type Process struct {
	Exited   bool `json:"exited"`
	ExitCode *int `json:"exitcode"`
	// Signal is a signal's number, or an exception's code on Windows.
	Signal *int64 `json:"signal"`
	Stdout Bytes  `json:"out-data"`
	Stderr Bytes  `json:"err-data"`
	// The agent keeps only the first 16 MiB of each stream.
	StdoutTruncated bool `json:"out-truncated"`
	StderrTruncated bool `json:"err-truncated"`
}

// AgentFile is the first 16 MiB of a file in a VM.
type AgentFile struct {
	Content   Bytes `json:"content"`
	Truncated bool  `json:"truncated"`
}

// Exec starts a program in a VM, with no shell, and returns its pid.
func (c *Client) Exec(ctx context.Context, agent Agent, argv []string, stdin []byte) (pid string, err error) {
	data, err := c.sendToAgent(ctx, agent, "exec", struct {
		Command []string `json:"command"`
		Input   Bytes    `json:"input-data,omitempty"`
	}{argv, stdin}, stdin)
	if err != nil {
		return "", err
	}
	started, err := Decode[struct {
		PID int `json:"pid"`
	}](data)
	if err != nil || started.PID == 0 {
		return "", fault.New(fault.OutcomeUnknown, "The guest agent took the command, and did not say which process it started.")
	}
	return strconv.Itoa(started.PID), nil
}

// ExecStatus asks after a process. The agent tells of its exit only once.
func (c *Client) ExecStatus(ctx context.Context, agent Agent, pid string) (Process, error) {
	data, err := c.Send(ctx, Request{Method: http.MethodGet, Path: string(agent) + "/exec-status", Params: plan.Params{"pid": jsontext.Value(pid)}})
	if err != nil {
		return Process{}, err
	}
	return Decode[Process](data)
}

// Forgotten reports whether an error of [Client.ExecStatus] means that the
// process will never be heard of again: the agent disowns it, or the VM is gone
// from that node or stopped. Any other error may pass.
func Forgotten(err error) bool {
	return fault.Is(err, fault.GuestNotFound) || fault.Is(err, fault.Conflict) || refusedByAgent(err)
}

func refusedByAgent(err error) bool {
	return fault.Is(err, fault.BackendError) && strings.Contains(err.Error(), "Agent error")
}

// ReadFile reads a file in a VM. If there is none, the error is [fault.NotFound].
func (v *View) ReadFile(ctx context.Context, agent Agent, path string) (AgentFile, error) {
	file, err := v.Get[AgentFile](ctx, string(agent)+"/file-read", url.Values{"file": {path}})
	if fault.Is(err, fault.BackendError) {
		// The agent has no error codes, only the guest's own words after the path.
		words := strings.ReplaceAll(err.Error(), path, "")
		if strings.Contains(words, "No such file or directory") || strings.Contains(words, "The system cannot find the") {
			return file, fault.New(fault.NotFound, "There is no file %q in the VM.", path)
		}
	}
	return file, err
}

// WriteFile overwrites a file in a VM, in place.
func (c *Client) WriteFile(ctx context.Context, agent Agent, path string, content []byte) error {
	encoded := base64.StdEncoding.EncodeToString(content)
	_, err := c.sendToAgent(ctx, agent, "file-write", struct {
		File    string `json:"file"`
		Content string `json:"content"`
		Encode  bool   `json:"encode"`
	}{File: path, Content: encoded}, []byte(encoded))
	return err
}

// sendToAgent posts params, and keeps the private one among them out of errors.
func (c *Client) sendToAgent(ctx context.Context, agent Agent, verb string, params any, private []byte) (jsontext.Value, error) {
	request := Request{Method: http.MethodPost, Path: string(agent) + "/" + verb, Secrets: Secrets{string(private), Bytes(private).latin1()}}
	body, err := json.Marshal(params)
	if err == nil {
		err = json.Unmarshal(body, &request.Params)
	}
	if err != nil {
		return nil, fault.New(fault.InvalidArgument, "A guest agent takes arguments and paths only as valid UTF-8.")
	}
	data, err := c.Send(ctx, request)
	// Proxmox gives an agent five seconds, and a slow one still does what it was
	// told. So only the agent's own refusal proves that nothing happened.
	if fault.Is(err, fault.BackendError) && !refusedByAgent(err) {
		return nil, fault.New(fault.OutcomeUnknown, "The guest agent did not answer, and may have acted. %v", err)
	}
	return data, err
}

// Bytes is data to or from a guest agent. Proxmox carries each byte as one
// Latin-1 character, so UTF-8 "é" travels as "Ã©".
type Bytes []byte

func (b Bytes) latin1() string {
	characters := make([]rune, len(b))
	for i, c := range b {
		characters[i] = rune(c)
	}
	return string(characters)
}

// MarshalJSON implements [json.Marshaler].
func (b Bytes) MarshalJSON() ([]byte, error) { return jsontext.AppendQuote(nil, b.latin1()) }

// UnmarshalJSON implements [json.Unmarshaler].
func (b *Bytes) UnmarshalJSON(value []byte) error {
	text := Text(value)
	*b = make(Bytes, 0, len(text))
	for _, character := range text {
		if character > 0xFF { // not Latin-1, so it has been decoded already
			*b = Bytes(text)
			break
		}
		*b = append(*b, byte(character))
	}
	return nil
}
