package policy

import "encoding/json/jsontext"

// Input is what a rule sees: one step, and one of its targets. Every field of
// Agent and Target is always present, because a missing field would silently
// switch a deny rule off.
type Input struct {
	Agent   Agent    `json:"agent" jsonschema:"Who is asking."`
	Tool    string   `json:"tool" jsonschema:"The tool that was called. Judge by action, since several tools can build the same step."`
	Reason  string   `json:"reason" jsonschema:"The agent's own words. Nothing verifies them."`
	Now     string   `json:"now" jsonschema:"The time of the decision, in RFC 3339 and UTC. Policy has no other clock."`
	Change  Change   `json:"change" jsonschema:"The size of the whole plan."`
	Action  string   `json:"action" jsonschema:"What the step does, as noun.verb."`
	Risk    string   `json:"risk" jsonschema:"How much harm the step can do."`
	Target  Target   `json:"target" jsonschema:"What the step touches. A step is judged once for each target."`
	API     *API     `json:"api,omitzero" jsonschema:"The request, on Proxmox steps."`
	Command *Command `json:"command,omitzero" jsonschema:"The command, on steps that run one."`
	File    *File    `json:"file,omitzero" jsonschema:"The file, on steps that read or write one."`
}

// Agent is the caller.
type Agent struct {
	Name          string   `json:"name" jsonschema:"Its name in the configuration."`
	Groups        []string `json:"groups" jsonschema:"Its groups."`
	Owner         string   `json:"owner" jsonschema:"The person who answers for it, or empty."`
	RecentChanges int      `json:"recent_changes" jsonschema:"Its changing steps admitted without approval in the last hour, this plan's too."`
}

// Change is the size of the whole plan.
type Change struct {
	Steps  int `json:"steps" jsonschema:"How many steps."`
	Guests int `json:"guests" jsonschema:"How many different guests."`
}

// Target is what a step touches.
type Target struct {
	Kind       string   `json:"kind" jsonschema:"The sort of thing."`
	Cluster    string   `json:"cluster" jsonschema:"The cluster's name in the configuration."`
	Node       string   `json:"node" jsonschema:"The node, or the one that the guest is on."`
	VMID       int      `json:"vmid" jsonschema:"The guest's VMID, or 0."`
	Type       string   `json:"type" jsonschema:"qemu for a VM, lxc for a container."`
	Name       string   `json:"name" jsonschema:"The guest's name or the storage's id."`
	Host       string   `json:"host" jsonschema:"The SSH host's name in the configuration."`
	Tags       []string `json:"tags" jsonschema:"Its tags, with those that the configuration gives its cluster or host."`
	Pool       string   `json:"pool" jsonschema:"The guest's pool."`
	Status     string   `json:"status" jsonschema:"running or stopped for a guest, online or offline for a node."`
	Protection bool     `json:"protection" jsonschema:"Proxmox's protection flag."`
	HA         bool     `json:"ha" jsonschema:"Whether HA manages the guest."`
	GuestTags  []string `json:"guest_tags" jsonschema:"The tags of the guests on a node."`
	CreatedBy  string   `json:"created_by" jsonschema:"The agent that made the guest through Interlock."`
	CreatedAt  string   `json:"created_at" jsonschema:"When it did, in RFC 3339."`
	LastBackup string   `json:"last_backup" jsonschema:"The time of the guest's newest backup, in RFC 3339, on destructive steps. Empty if none is found or the storage does not answer."`
}

// API is a Proxmox request.
type API struct {
	Method string                    `json:"method" jsonschema:"GET, POST, PUT or DELETE."`
	Path   string                    `json:"path" jsonschema:"The path below /api2/json."`
	Params map[string]jsontext.Value `json:"params" jsonschema:"The parameters. Numbers are numbers, flags are true or false, and secrets are masked."`
}

// File is a file to read or write.
type File struct {
	Path string `json:"path" jsonschema:"The absolute, cleaned path."`
	Size int64  `json:"size" jsonschema:"The bytes to be written, or 0 for a read."`
}
