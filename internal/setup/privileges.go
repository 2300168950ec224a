package setup

import (
	"fmt"
	"strings"

	"interlock/internal/shell"
)

// Role is the Proxmox role that holds Interlock's privileges.
const Role = "Interlock"

// Need is some privileges of Proxmox's, and what they are for.
type Need struct {
	Privileges []string
	// Without says what happens to a token that lacks them.
	Without string
	// Essential is set if Proxmox then hides facts that policy depends on.
	Essential bool
}

// Needs lists all that the named tools need on a major version of Proxmox VE.
// What call_api can reach beyond them is for the operator to grant.
func Needs(major int) []Need {
	agent := "VM.GuestAgent.Unrestricted"
	if major < 9 {
		agent = "VM.Monitor"
	}
	names := strings.Fields
	return []Need{
		{names("Pool.Audit"), "Proxmox hides which pool a guest is in, so rules on pools cannot be applied", true},
		{names("VM.Audit"), "no guest can be seen", true},
		{names("Sys.Audit"), "nodes, HA and others' tasks cannot be seen", true},
		{names("Datastore.Audit"), "storage cannot be seen", true},
		{names("VM.PowerMgmt"), "guests cannot be started or stopped", false},
		{names("VM.Allocate VM.Clone Datastore.AllocateSpace SDN.Use"), "creating, cloning or deleting guests fails", false},
		{names(`VM.Config.CDROM VM.Config.CPU VM.Config.Cloudinit VM.Config.Disk VM.Config.HWType
			VM.Config.Memory VM.Config.Network VM.Config.Options`), "some settings of guests cannot be made", false},
		{names("VM.Snapshot"), "snapshots cannot be taken, so a review that asks for one fails", false},
		{names("VM.Backup"), "backups cannot be seen, taken or restored", false},
		{names("VM.Migrate"), "guests cannot be migrated", false},
		{names("VM.Console"), "consoles cannot be opened", false},
		{names(agent), "commands and files inside VMs are out of reach", false},
	}
}

// TokenCommands returns the commands that make a token with just those privileges.
// Its user has no password and no other use, so the token takes the user's privileges.
func TokenCommands(tokenID string, major int) []string {
	var privileges []string
	for _, need := range Needs(major) {
		privileges = append(privileges, need.Privileges...)
	}
	user, token, _ := strings.CutLast(tokenID, "!")
	return []string{
		pveum("role add", Role, "--privs", strings.Join(privileges, ",")),
		pveum("user add", user),
		pveum("acl modify /", "--users", user, "--roles", Role),
		pveum("user token add", user, token, "--privsep", "0"),
	}
}

// GrantAdvice says how a token that lacks privileges gets them.
func GrantAdvice(privileges []string) string {
	return fmt.Sprintf("On a node, run: %s", pveum("role modify", Role, "--append", "1", "--privs", strings.Join(privileges, ",")))
}

func pveum(command string, arguments ...string) string {
	return shell.Quote(append(strings.Fields("pveum "+command), arguments...))
}
