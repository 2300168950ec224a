package execute

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json/v2"
	"unicode/utf8"

	"interlock/internal/clip"
	"interlock/internal/fault"
	"interlock/internal/files"
	"interlock/internal/plan"
	"interlock/internal/proxmox"
	"interlock/internal/ssh"
)

type fileRead struct {
	Path string `json:"path"`
	// Size is that of the whole file, as far as it is known.
	Size    int64  `json:"size"`
	Content string `json:"content"`
	// Encoding is "base64" if the file is not text.
	Encoding string `json:"encoding,omitzero"`
	// Truncated is set if Content is only the file's beginning.
	Truncated bool `json:"truncated,omitzero"`
}

type fileWritten struct {
	Path   string `json:"path"`
	Size   int64  `json:"size"`
	Atomic bool   `json:"atomic"`
}

func (e *Executor) file(ctx context.Context, step plan.Step) (result plan.Result, err error) {
	var data any
	if step.File.Write {
		data, err = e.writeFile(ctx, *step.File, step.Sealed.Input)
	} else {
		data, err = e.readFile(ctx, *step.File)
	}
	if err == nil {
		result.Data, err = json.Marshal(data)
	}
	return result, err
}

func (e *Executor) readFile(ctx context.Context, file plan.File) (fileRead, error) {
	found, err := files.Look(ctx, e.clusters.Views(), e.hosts, file, files.Limit+1)
	switch {
	case err != nil:
		return fileRead{}, err
	case found.Path != file.Path && !files.TakenAsNamed(file):
		return fileRead{}, ssh.Redirected(file.Path)
	case found.State == ssh.Absent:
		return fileRead{}, fault.New(fault.NotFound, "There is no file %q.", file.Path).Fix("Run ls to see what the folder holds.")
	case found.State == ssh.Irregular:
		return fileRead{}, fault.New(fault.Conflict, "%q is not a regular file.", file.Path).Fix("Run ls to see what it is.")
	case found.State == ssh.Unreadable:
		return fileRead{}, fault.New(fault.BackendForbidden, "%s may not read %q.", file.Route.SSH.User, file.Path)
	}
	content := found.Content
	read := fileRead{Path: file.Path, Size: int64(len(content))} // files in /proc and /sys misstate their size
	if len(content) > files.Limit {
		read.Size, read.Truncated = max(read.Size, found.Size), true
		content = clip.WholeRunes(content[:files.Limit])
	}
	if utf8.Valid(content) && bytes.IndexByte(content, 0) < 0 {
		read.Content = string(content)
	} else {
		read.Content, read.Encoding = base64.StdEncoding.EncodeToString(content), "base64"
	}
	return read, nil
}

func (e *Executor) writeFile(ctx context.Context, file plan.File, content []byte) (written fileWritten, err error) {
	written = fileWritten{Path: file.Path, Size: int64(len(content))}
	if route := file.Route.SSH; route != nil {
		written.Atomic, err = e.hosts.Files(*route, file.VMID).Write(ctx, file.Path, content)
		return written, err
	}
	client, err := e.clusters.Client(file.Cluster)
	if err != nil {
		return written, err
	}
	return written, client.WriteFile(ctx, proxmox.Agent(file.Route.GuestAgent), file.Path, content)
}
