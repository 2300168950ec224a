package inspect

import (
	"context"
	"fmt"
	"slices"
	"time"

	"interlock/internal/fault"
	"interlock/internal/files"
	"interlock/internal/plan"
	"interlock/internal/proxmox"
	"interlock/internal/ssh"
)

const oldFile = "Old file"

func (i *Inspector) file(ctx context.Context, op plan.Operation, scope plan.Scope) (plan.Step, error) {
	file := *op.File
	op.File, op.Sealed.Previous = &file, nil
	if file.Address != "" {
		return plan.Step{}, fault.New(fault.InvalidArgument, "address can be given only for a command.")
	}
	m, err := i.machine(ctx, file.Place, scope)
	if err != nil {
		return plan.Step{}, err
	}
	file.Place, file.Route = m.place, m.route
	if file.Path, err = files.Clean(file, m.foreign); err != nil {
		return plan.Step{}, err
	}
	if file.Write {
		return i.fileWrite(ctx, m, op, scope)
	}
	if !scope.Blind && !files.TakenAsNamed(file) {
		// Whether the file exists is not told until policy has allowed the read.
		found, err := files.Look(ctx, i.views, i.hosts, file, 0)
		if err == nil {
			err = m.follow(&file, found)
		}
		if err != nil && !m.unsettled(scope) {
			return plan.Step{}, err
		}
	}
	return m.step("Read a file", plan.FileRead, plan.Access, op), nil
}

func (i *Inspector) fileWrite(ctx context.Context, m *machine, op plan.Operation, scope plan.Scope) (plan.Step, error) {
	file, limit := op.File, files.Limit
	file.Content = plan.DigestOf(op.Sealed.Input)
	if file.Route.SSH == nil {
		limit = proxmox.MaxAgentWrite
	}
	if len(op.Sealed.Input) > limit {
		return plan.Step{}, fault.New(fault.InvalidArgument, "content has %d bytes, and at most %d can be written %s.", len(op.Sealed.Input), limit, m)
	}
	if !scope.Blind {
		if err := i.lookAtOld(ctx, m, &op, scope); err != nil {
			return plan.Step{}, err
		}
	}
	return m.step("Write a file", plan.FileWrite, plan.Destructive, op), nil
}

// lookAtOld binds a write to the file that it replaces, and keeps that for the diff.
func (i *Inspector) lookAtOld(ctx context.Context, m *machine, op *plan.Operation, scope plan.Scope) error {
	file := op.File
	var old ssh.File
	var err error
	if !m.planned {
		if old, err = files.Look(ctx, i.views, i.hosts, *file, files.Limit+1); err == nil {
			err = m.follow(file, old)
		}
	}
	for _, earlier := range scope.Earlier {
		if m.touchedBy(earlier) && earlier.Action == plan.FileWrite && earlier.File != nil && earlier.File.Path == file.Path {
			old = ssh.File{State: ssh.Readable, Content: earlier.Sealed.Input}
		}
	}
	if err == nil && old.State == ssh.Readable && len(old.Content) <= files.Limit {
		op.Sealed.Previous = old.Content
	}
	switch {
	case m.unsettled(scope):
		m.impact = append(m.impact, plan.Fact{Name: oldFile, Value: "Earlier steps may change it, so it is replaced whatever it then holds."})
	case fault.Is(err, fault.BackendForbidden) && file.Route.SSH == nil:
		m.impact = append(m.impact, plan.Fact{Name: oldFile, Value: "Interlock's token may not read it, so it is replaced whatever it holds."})
	case err != nil:
		return err
	case old.State == ssh.Irregular:
		return fault.New(fault.Conflict, "%q is not a regular file.", file.Path)
	default:
		m.preconditions = append(m.preconditions, plan.Fact{Name: oldFile, Value: fingerprint(old)})
	}
	return nil
}

// fingerprint changes when the file does.
func fingerprint(file ssh.File) string {
	digest, modified := plan.DigestOf(file.Content), file.Modified.UTC().Format(time.RFC3339)
	switch {
	case file.State == ssh.Absent:
		return "none"
	case file.State == ssh.Unreadable:
		return fmt.Sprintf("unreadable, %d bytes, modified %s", file.Size, modified)
	case file.Size > digest.Size && digest.Size > files.Limit:
		return fmt.Sprintf("%d bytes, modified %s, beginning with SHA-256 %s", file.Size, modified, digest.SHA256)
	default:
		return fmt.Sprintf("%d bytes, SHA-256 %s", digest.Size, digest.SHA256)
	}
}

// follow points the operation at the file that its path leads to, so that a
// link in a folder of logs does not make a private file readable.
func (m *machine) follow(file *plan.File, found ssh.File) (err error) {
	if asked := file.Path; found.Path != asked {
		m.impact = append(m.impact, plan.Fact{Name: "Asked for as", Value: asked})
		file.Path = found.Path
		file.Path, err = files.Clean(*file, m.foreign)
	}
	return err
}

// unsettled reports whether earlier steps may leave the machine's files other
// than they can be seen, or foreseen, now.
func (m *machine) unsettled(scope plan.Scope) bool {
	foreseeable := []plan.Action{plan.SnapshotCreate, plan.SnapshotDelete, plan.BackupCreate, plan.GuestConfig, plan.GuestResize}
	return m.planned || slices.ContainsFunc(scope.Earlier, func(earlier plan.Step) bool {
		return m.touchedBy(earlier) && earlier.Risk != plan.Read && earlier.File == nil && !slices.Contains(foreseeable, earlier.Action)
	})
}

func (m *machine) touchedBy(step plan.Step) bool {
	return slices.ContainsFunc(step.Targets, func(target plan.Target) bool { return target.Key() == m.targets[0].Key() })
}
