package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/jsontext"
	"maps"
)

// Operation is one thing to do, with at most one effect. Exactly one of its
// pointers is set.
type Operation struct {
	API     *Request `json:"api,omitzero"`
	Command *Command `json:"command,omitzero"`
	File    *File    `json:"file,omitzero"`
	Console *GuestID `json:"console,omitzero"`
	Query   *Query   `json:"query,omitzero"`
	// Sealed never marshals with the operation; the store keeps it encrypted.
	Sealed Sealed `json:"-"`
}

// Sealed is the part of an operation that stays out of records, logs, policy
// input and chat.
type Sealed struct {
	// Params holds the true values of the parameters that read [Masked].
	// Nobody is shown them.
	Params Params `json:"params,omitempty"`
	// Input is a command's stdin or a file's new content. The page shows it.
	Input []byte `json:"input,omitempty"`
	// Previous is the content that a write replaces, if it could be read.
	Previous []byte `json:"previous,omitempty"`
}

// Request is one call to the Proxmox API.
type Request struct {
	Cluster string `json:"cluster"`
	Method  string `json:"method"`
	// Path is below /api2/json, and is not percent-encoded.
	Path   string `json:"path"`
	Params Params `json:"params,omitempty"`
}

// Params are a request's parameters, each a JSON scalar or an array of them.
type Params map[string]jsontext.Value

// Masked stands in for a secret.
const Masked = "********"

// WireParams returns the API request's parameters with their secrets restored.
func (o Operation) WireParams() Params {
	params := Params{}
	maps.Copy(params, o.API.Params)
	maps.Copy(params, o.Sealed.Params)
	return params
}

// Place is a machine to work inside: an SSH host or a guest.
type Place struct {
	Host string `json:"host,omitzero"`
	// Address overrides the host's configured address.
	Address string `json:"address,omitzero"`
	Cluster string `json:"cluster,omitzero"`
	VMID    int    `json:"vmid,omitzero"`
}

// Route is how Interlock reaches a place. Inspection fills it in.
type Route struct {
	// SSH is set for a host, and for a container, whose route is its node.
	SSH *SSHRoute `json:"ssh,omitzero"`
	// GuestAgent is the API path of a VM's guest agent.
	GuestAgent string `json:"guest_agent,omitzero"`
}

// SSHRoute is one SSH login.
type SSHRoute struct {
	Host    string `json:"host"`
	Address string `json:"address"`
	User    string `json:"user"`
	// HostKey is the SHA-256 fingerprint of the only key that is accepted. If
	// known_hosts has several keys or authorities for the host, spaces part them.
	HostKey string `json:"host_key"`
	// Via lists the jump hosts, the first hop first.
	Via  []string `json:"via,omitempty"`
	Sudo bool     `json:"sudo,omitzero"`
}

// DefaultTimeoutSeconds is the limit of a command that names none, by whichever tool it comes.
const DefaultTimeoutSeconds = 600

// Command is a program to run. A tool sets Text or Argv; inspection sets
// Route, Text and Sent.
type Command struct {
	Place
	// Text is the command as a POSIX shell would read it. Policy analyses this.
	Text string `json:"text"`
	// Argv is set if the agent gave the arguments one by one.
	Argv []string `json:"argv,omitempty"`
	// Foreign is set where the text may not mean what a POSIX shell would make
	// of it, as on Windows. Nothing foreign is proved harmless.
	Foreign        bool   `json:"foreign,omitzero"`
	Stdin          Digest `json:"stdin,omitzero"`
	TimeoutSeconds int    `json:"timeout_seconds"`
	Route          Route  `json:"route"`
	// Sent is exactly what goes out: one line for SSH, with any sudo or pct
	// exec around it, or the argument list for the guest agent.
	Sent []string `json:"sent"`
}

// File is a read or a write of one file.
type File struct {
	Place
	Path  string `json:"path"`
	Write bool   `json:"write,omitzero"`
	// Content is the digest of what a write puts there.
	Content Digest `json:"content,omitzero"`
	Route   Route  `json:"route"`
}

// Query is a named read. It may take several GETs, and is judged and recorded once.
type Query struct {
	Name string `json:"name"`
	// Subject is what the query is about: a kind and an address, with no facts.
	Subject   Target         `json:"subject"`
	Arguments jsontext.Value `json:"arguments,omitzero"`
}

// Digest stands for content that is kept out of the record.
type Digest struct {
	SHA256 string `json:"sha256"`
	Size   int64  `json:"size"`
}

// DigestOf returns the digest of content.
func DigestOf(content []byte) Digest {
	sum := sha256.Sum256(content)
	return Digest{SHA256: hex.EncodeToString(sum[:]), Size: int64(len(content))}
}
