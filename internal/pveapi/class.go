package pveapi

import "interlock/internal/plan"

// Class says what a request does, and to whom.
type Class struct {
	Action plan.Action
	Risk   plan.Risk
	// Unusual names the parameters that, by their presence, absence or value,
	// make a request destructive whose plain form is not.
	Unusual []string
	Special Special
	// Task is set if the reply may be a task's UPID. Some such endpoints can
	// also answer null or "OK".
	Task bool
	// Prunes is set for a backup that may delete older ones.
	Prunes bool
	Subjects
}

// Special marks a request that cannot be judged and sent like the rest.
type Special int

// The special requests.
const (
	Ordinary Special = iota
	// Command is agent/exec, with the parameters command and input-data.
	Command
	// CommandStatus is agent/exec-status, which hands out a command's output and forgets it.
	CommandStatus
	// FileRead is agent/file-read, with the parameter file.
	FileRead
	// FileWrite is agent/file-write, with the parameters file, content and encode.
	FileWrite
	// Console opens a console, a shell or a tunnel, which needs a websocket.
	Console
	// Clone is classed as destructive. If its source is a template and nothing
	// is Unusual, it is a write.
	Clone
)

// Subjects is all that a request touches, as far as the request itself says.
// The guests that it touches are VMID, Guests, those of Mentioned that exist,
// the members of Pools, Every, and those that Stored covers.
type Subjects struct {
	// Kind is what the request is chiefly about. For KindGuest, VMID or NewVMID
	// says which; for KindStorage, Storage; for KindNode, Node.
	Kind plan.Kind
	// Node is the node that the request is addressed to, if any.
	Node    string
	Storage string
	// VMID is the existing guest that the path or an HA sid names. Type is the
	// type that the request takes it, or NewVMID, to have; it may be empty.
	VMID int
	Type plan.GuestType

	// Guests are the other guests that it names, which must exist.
	Guests []int
	// Mentioned are guests that may be long gone: the owners of volumes, backups
	// and tasks, and the one that a forced restore would replace.
	Mentioned []int
	Pools     []string
	// Below is set if it also touches the pools below those. Below "" are all pools.
	Below bool
	// Every is a whole set of guests, less those in Except.
	Every  Every
	Except []int
	// Stored is the kind of definition that it alters or removes, if that has guests of its own.
	Stored Stored

	// NewVMID is the guest that it would create.
	NewVMID int
	// Overwrites is set if a guest that already has NewVMID would be replaced.
	Overwrites bool
	// ToNode is the node that a guest would be moved or cloned to.
	ToNode string
	// Storages are those that its parameters would use. They are not targets.
	Storages []string
}

// Every is a set of guests that only the cluster can list.
type Every int

// The sets.
const (
	NoMore Every = iota
	RunningOnNode
	AllOnNode
	AllInCluster
)

// Stored is a kind of definition that Proxmox keeps, and that selects guests.
type Stored int

// The kinds.
const (
	NothingStored Stored = iota
	BackupJob
	HARule
	HAGroup
)
