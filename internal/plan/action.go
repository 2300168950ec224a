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

	GuestSuspend   Action = "guest.suspend"
	GuestResume    Action = "guest.resume"
	GuestTemplate  Action = "guest.template"
	GuestExport    Action = "guest.export"
	GuestMonitor   Action = "guest.monitor"
	GuestPassword  Action = "guest.password"
	DiskMove       Action = "disk.move"
	DiskTrim       Action = "disk.trim"
	SnapshotConfig Action = "snapshot.config"
	BackupDelete   Action = "backup.delete"
	BackupSchedule Action = "backup.schedule"

	VolumeCreate    Action = "volume.create"
	VolumeConfig    Action = "volume.config"
	VolumeDelete    Action = "volume.delete"
	StorageDownload Action = "storage.download"
	StorageConfig   Action = "storage.config"

	NodeStart      Action = "node.start"
	NodeReboot     Action = "node.reboot"
	NodeShutdown   Action = "node.shutdown"
	NodeConfig     Action = "node.config"
	NodeFormat     Action = "node.format"
	NodeConsole    Action = "node.console"
	NodeExec       Action = "node.exec"
	ServiceStart   Action = "service.start"
	ServiceStop    Action = "service.stop"
	ServiceRestart Action = "service.restart"
	TaskStop       Action = "task.stop"

	ClusterConfig      Action = "cluster.config"
	PoolConfig         Action = "pool.config"
	HAConfig           Action = "ha.config"
	ReplicationConfig  Action = "replication.config"
	FirewallConfig     Action = "firewall.config"
	NetworkConfig      Action = "network.config"
	NetworkProbe       Action = "network.probe"
	CephConfig         Action = "ceph.config"
	CertificateConfig  Action = "certificate.config"
	NotificationConfig Action = "notification.config"
	AccessConfig       Action = "access.config"
	AccessLogin        Action = "access.login"
	SecretRead         Action = "secret.read"
	APICall            Action = "api.call"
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

	GuestSuspend:   "Pause or hibernate a guest, or freeze its file systems",
	GuestResume:    "Let a paused or frozen guest go on",
	GuestTemplate:  "Turn a guest into a template, for good",
	GuestExport:    "Move a guest to or from another cluster",
	GuestMonitor:   "Control a VM's QEMU process directly",
	GuestPassword:  "Set a user's password inside a guest",
	DiskMove:       "Move a guest's disk to another storage or guest",
	DiskTrim:       "Discard a guest's unused blocks",
	SnapshotConfig: "Change a snapshot's description",
	BackupDelete:   "Delete or prune backups",
	BackupSchedule: "Add, change or remove a backup job",

	VolumeCreate:    "Allocate or copy a volume",
	VolumeConfig:    "Change a volume's notes or protection",
	VolumeDelete:    "Delete a volume that is not a backup",
	StorageDownload: "Put an ISO, template or image on a storage",
	StorageConfig:   "Add, change or remove a storage",

	NodeStart:      "Wake a node",
	NodeReboot:     "Reboot a node",
	NodeShutdown:   "Power a node off",
	NodeConfig:     "Change a node's settings, packages or subscription",
	NodeFormat:     "Format, wipe or release a node's disks",
	NodeConsole:    "Use a node's shell",
	NodeExec:       "Run a batch of API calls on a node",
	ServiceStart:   "Start a node's service",
	ServiceStop:    "Stop a node's service",
	ServiceRestart: "Restart or reload a node's service",
	TaskStop:       "Abort a running task",

	ClusterConfig:      "Change a cluster's members, options, mappings or metric servers",
	PoolConfig:         "Add, change or remove a pool",
	HAConfig:           "Change high availability",
	ReplicationConfig:  "Add, change, run or remove a replication job",
	FirewallConfig:     "Change a firewall",
	NetworkConfig:      "Change a node's network, or SDN",
	NetworkProbe:       "Make a node contact an address",
	CephConfig:         "Change Ceph",
	CertificateConfig:  "Change certificates or ACME",
	NotificationConfig: "Change or test notifications",
	AccessConfig:       "Change users, groups, roles, tokens, realms or permissions",
	AccessLogin:        "Log in to Proxmox",
	SecretRead:         "Read logs, backups or settings that may hold secrets",
	APICall:            "Make a Proxmox request that nobody has classed",
}
