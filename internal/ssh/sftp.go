package ssh

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"

	"github.com/pkg/sftp"

	"interlock/internal/fault"
	"interlock/internal/plan"
)

type sftpFiles struct {
	hosts *Hosts
	route plan.SSHRoute
}

func (f sftpFiles) Look(ctx context.Context, name string, limit int) (File, error) {
	client, done, err := f.connect(ctx)
	if err != nil {
		return File{}, err
	}
	defer done()
	file, err := look(client, name, limit)
	if err != nil {
		return File{}, f.explain("read", name, err)
	}
	return file, nil
}

func look(client *sftp.Client, name string, limit int) (File, error) {
	file := File{Path: name, State: Absent}
	resolved, err := client.RealPath(name)
	var info fs.FileInfo
	if err == nil {
		file.Path = resolved
		info, err = client.Stat(resolved)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return file, nil
	case err != nil:
		return file, err
	case !info.Mode().IsRegular():
		file.State = Irregular
		return file, nil
	}
	file.State, file.Size, file.Modified = Unreadable, info.Size(), info.ModTime()
	opened, err := client.Open(resolved)
	if errors.Is(err, fs.ErrPermission) {
		return file, nil
	}
	if err != nil {
		return file, err
	}
	defer opened.Close()
	file.State = Readable
	file.Content, err = io.ReadAll(io.LimitReader(opened, int64(limit)))
	return file, err
}

func (f sftpFiles) Write(ctx context.Context, name string, content []byte) (atomic bool, err error) {
	client, done, err := f.connect(ctx)
	if err != nil {
		return false, err
	}
	defer done()
	if resolved, err := client.RealPath(name); err != nil {
		return false, f.explain("write", name, err)
	} else if resolved != name {
		return false, Redirected(name)
	}
	if _, ok := client.HasExtension("posix-rename@openssh.com"); ok {
		// Only a lack of rights leads on to a write in place. On a full disk that would destroy the file.
		if err := f.replace(client, name, content); !fault.Is(err, fault.BackendForbidden) {
			return err == nil, err
		}
	}
	return false, f.overwrite(client, name, content)
}

// replace renames a finished copy over the file. SFTP creates files with the
// default mode, so the copy is made in a folder that nobody else can enter.
func (f sftpFiles) replace(client *sftp.Client, name string, content []byte) error {
	folder := path.Join(path.Dir(name), ".interlock."+rand.Text()[:10])
	draft := path.Join(folder, "new")
	if err := client.Mkdir(folder); err != nil {
		return f.explain("write", name, err)
	}
	defer func() { // what a lost connection leaves behind is private, and harms nothing
		_ = client.Remove(draft)
		_ = client.RemoveDirectory(folder)
	}()
	if err := prepare(client, draft, name, content); err != nil {
		return f.explain("write", name, err)
	}
	return f.effect(name, client.PosixRename(draft, name))
}

// prepare makes a draft with the new content and the old file's owner and mode.
func prepare(client *sftp.Client, draft, name string, content []byte) error {
	folder, err := client.Stat(path.Dir(draft)) // it has the owner that the draft will get
	if err != nil {
		return err
	}
	if err := client.Chmod(path.Dir(draft), 0o700|folder.Mode()&fs.ModeSetgid); err != nil {
		return err
	}
	file, err := client.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Write(content); err != nil {
		return err
	}
	if old, err := client.Stat(name); err == nil {
		// The owner comes first, since changing it clears the set-id bits.
		if want, have := old.Sys().(*sftp.FileStat), folder.Sys().(*sftp.FileStat); want.UID != have.UID || want.GID != have.GID {
			if err := file.Chown(int(want.UID), int(want.GID)); err != nil {
				return err
			}
		}
		if err := file.Chmod(old.Mode()); err != nil {
			return err
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if _, ok := client.HasExtension("fsync@openssh.com"); ok {
		if err := file.Sync(); err != nil {
			return err
		}
	}
	return file.Close()
}

// overwrite serves a user who may write the file, but not its folder or its owner.
func (f sftpFiles) overwrite(client *sftp.Client, name string, content []byte) error {
	file, err := client.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return f.effect(name, err)
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err != nil {
		return fault.New(fault.OutcomeUnknown, "Writing %q on SSH host %s broke off, and may have left it incomplete: %s.", name, f.route.Host, printable(err.Error()))
	}
	return nil
}

// effect explains the error of a request that changes the file.
func (f sftpFiles) effect(name string, err error) error {
	if err == nil {
		return nil
	}
	if err := f.explain("write", name, err); !fault.Is(err, fault.Unreachable) {
		return err
	}
	return fault.New(fault.OutcomeUnknown, "The connection to SSH host %s was lost while %q was being written.", f.route.Host, name)
}

func (f sftpFiles) explain(verb, name string, err error) error {
	code := fault.Unreachable
	_, answered := errors.AsType[*sftp.StatusError](err)
	switch {
	case errors.Is(err, fs.ErrPermission):
		code = fault.BackendForbidden
	case errors.Is(err, fs.ErrNotExist):
		code = fault.NotFound
	case answered:
		code = fault.BackendError
	}
	return fault.New(code, "%s cannot %s %q on SSH host %s: %s.", f.route.User, verb, name, f.route.Host, printable(err.Error()))
}

// connect starts SFTP. Its requests fail once ctx ends or fileTimeout has passed.
func (f sftpFiles) connect(ctx context.Context) (client *sftp.Client, done func(), err error) {
	s, err := f.hosts.session(ctx, f.route)
	if err != nil {
		return nil, nil, err
	}
	ctx, done = context.WithTimeout(ctx, fileTimeout)
	// A silent host never closes the channel, so the client reads through a pipe that can be broken.
	replies, sink := io.Pipe()
	context.AfterFunc(ctx, func() {
		replies.Close()
		s.close()
	})
	go drain(io.Discard, s.Stderr())
	go func() {
		defer sink.Close()
		drain(sink, s)
	}()
	started, err := s.request("subsystem", true, "sftp")
	if err == nil && started {
		// Concurrent reads take a short read, which is usual in /proc, for the end of the file.
		client, err = sftp.NewClientPipe(replies, s, sftp.UseConcurrentReads(false))
	}
	if client == nil {
		done()
		if !started && err != nil {
			return nil, nil, fault.New(fault.Unreachable, "The connection to SSH host %s was lost.", f.route.Host)
		}
		return nil, nil, fault.New(fault.Unsupported, "SSH host %s did not start SFTP.", f.route.Host).
			Fix("The operator must enable the sftp subsystem in the host's sshd_config.")
	}
	return client, done, nil
}
