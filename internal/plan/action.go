package plan

// Action says what a step does, as noun.verb.
type Action string

// The actions that code refers to by name.
const (
	ClusterRead Action = "cluster.read"
	NodeRead    Action = "node.read"
	StorageRead Action = "storage.read"
	GuestRead   Action = "guest.read"

	GuestStart    Action = "guest.start"
	GuestShutdown Action = "guest.shutdown"
	GuestStop     Action = "guest.stop"
	GuestReboot   Action = "guest.reboot"
	GuestReset    Action = "guest.reset"
	GuestCreate   Action = "guest.create"
	GuestClone    Action = "guest.clone"
	GuestConfig   Action = "guest.config"
	GuestResize   Action = "guest.resize"
	GuestMigrate  Action = "guest.migrate"
	GuestDelete   Action = "guest.delete"
	GuestExec     Action = "guest.exec"
	GuestConsole  Action = "guest.console"

	SnapshotCreate   Action = "snapshot.create"
	SnapshotRollback Action = "snapshot.rollback"
	SnapshotDelete   Action = "snapshot.delete"
	BackupCreate     Action = "backup.create"
	BackupRestore    Action = "backup.restore"

	SSHExec   Action = "ssh.exec"
	FileRead  Action = "file.read"
	FileWrite Action = "file.write"
)

// Actions is the published list, with what each one means.
var Actions = map[Action]string{
	ClusterRead: "Read something about a cluster",
	NodeRead:    "Read something about a node",
	StorageRead: "Read something about a storage",
	GuestRead:   "Read something about a guest",

	GuestStart:    "Start a guest",
	GuestShutdown: "Shut a guest down cleanly",
	GuestStop:     "Cut a guest's power",
	GuestReboot:   "Reboot a guest cleanly",
	GuestReset:    "Reset a VM at once",
	GuestCreate:   "Create a guest",
	GuestClone:    "Clone a guest",
	GuestConfig:   "Change a guest's configuration",
	GuestResize:   "Grow a guest's disk",
	GuestMigrate:  "Move a guest to another node",
	GuestDelete:   "Delete a guest and its disks",
	GuestExec:     "Run a command in a guest",
	GuestConsole:  "Use a guest's console",

	SnapshotCreate:   "Take a snapshot",
	SnapshotRollback: "Roll a guest back to a snapshot",
	SnapshotDelete:   "Delete a snapshot",
	BackupCreate:     "Back a guest up",
	BackupRestore:    "Restore a backup",

	SSHExec:   "Run a command over SSH",
	FileRead:  "Read a file",
	FileWrite: "Write a file",
}
