package sshsim

import (
	"bytes"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pkg/sftp"
)

// File returns a file's content.
func (s *Server) File(name string) (content string, ok bool) { return s.files.read(name) }

// SetFile writes a file, and makes its folders.
func (s *Server) SetFile(name, content string) { s.files.write(name, content) }

// files is a file system without links or owners. It serves SFTP, and the
// commands that show files.
type files struct {
	mu      sync.Mutex
	entries map[string]*entry
}

type entry struct {
	mode     fs.FileMode
	modified time.Time
	content  []byte
}

func newFiles(hostname string) *files {
	f := &files{entries: map[string]*entry{}}
	f.seed("", hostname)
	return f
}

// seed installs a small system below root, unless there is one.
func (f *files) seed(root, hostname string) {
	if _, installed := f.read(root + "/etc/hostname"); installed {
		return
	}
	for name, content := range seedFiles {
		f.write(root+name, strings.ReplaceAll(content, "HOST", hostname))
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, folder := range []string{"/tmp", "/root", "/srv", "/opt"} {
		f.entries[root+folder] = newEntry(fs.ModeDir | 0o755)
	}
}

func newEntry(mode fs.FileMode) *entry { return &entry{mode: mode, modified: time.Now()} }

func (f *files) read(name string) (string, bool) {
	info, err := f.stat(name)
	return string(info.content), err == nil && !info.IsDir()
}

func (f *files) write(name, content string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.entries[name] = &entry{mode: 0o644, modified: time.Now(), content: []byte(content)}
	for folder := path.Dir(name); f.entries[folder] == nil; folder = path.Dir(folder) {
		f.entries[folder] = newEntry(fs.ModeDir | 0o755)
	}
}

func (f *files) stat(name string) (info, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	e := f.entries[name]
	if e == nil {
		return info{}, os.ErrNotExist
	}
	return info{entry{e.mode, e.modified, slices.Clone(e.content)}, path.Base(name)}, nil
}

// list returns the names in a folder.
func (f *files) list(folder string) (names []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(f.entries)) {
		if name != folder && path.Dir(name) == folder {
			names = append(names, path.Base(name))
		}
	}
	return names
}

func (f *files) serve(channel io.ReadWriteCloser) {
	server := sftp.NewRequestServer(channel, sftp.Handlers{FileGet: f, FilePut: f, FileCmd: f, FileList: f})
	defer server.Close()
	_ = server.Serve()
}

func (f *files) Fileread(r *sftp.Request) (io.ReaderAt, error) {
	info, err := f.stat(r.Filepath)
	return bytes.NewReader(info.content), err
}

func (f *files) Filewrite(r *sftp.Request) (io.WriterAt, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.entries[r.Filepath] == nil {
		if err := f.add(r.Filepath, newEntry(0o644)); err != nil {
			return nil, err
		}
	}
	e := f.entries[r.Filepath]
	if r.Pflags().Trunc {
		e.content = nil
	}
	return writer{f, e}, nil
}

func (f *files) add(name string, e *entry) error {
	if folder := f.entries[path.Dir(name)]; folder == nil || !folder.mode.IsDir() {
		return os.ErrNotExist
	}
	f.entries[name] = e
	return nil
}

func (f *files) Filecmd(r *sftp.Request) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	e := f.entries[r.Filepath]
	switch {
	case r.Method == "Mkdir" && e == nil:
		return f.add(r.Filepath, newEntry(fs.ModeDir|0o755))
	case e == nil:
		return os.ErrNotExist
	case r.Method == "Setstat":
		if r.AttrFlags().Permissions {
			e.mode = e.mode.Type() | r.Attributes().FileMode().Perm()
		}
		return nil
	case r.Method == "Rename":
		if err := f.add(r.Target, e); err != nil {
			return err
		}
		fallthrough
	case r.Method == "Remove", r.Method == "Rmdir":
		delete(f.entries, r.Filepath)
		return nil
	}
	return sftp.ErrSSHFxOpUnsupported
}

func (f *files) Filelist(r *sftp.Request) (sftp.ListerAt, error) {
	if r.Method != "Stat" {
		return nil, sftp.ErrSSHFxOpUnsupported
	}
	return f.stat(r.Filepath)
}

type writer struct {
	files *files
	entry *entry
}

func (w writer) WriteAt(p []byte, offset int64) (int, error) {
	w.files.mu.Lock()
	defer w.files.mu.Unlock()
	e := w.entry
	e.content = append(e.content, make([]byte, max(0, int(offset)+len(p)-len(e.content)))...)
	e.modified = time.Now()
	return copy(e.content[offset:], p), nil
}

// info is a copy of an entry. It is an [fs.FileInfo], and a list of just itself.
type info struct {
	entry
	name string
}

func (i info) Name() string       { return i.name }
func (i info) Size() int64        { return int64(len(i.content)) }
func (i info) Mode() fs.FileMode  { return i.mode }
func (i info) ModTime() time.Time { return i.modified }
func (i info) IsDir() bool        { return i.mode.IsDir() }
func (i info) Sys() any           { return nil }

func (i info) ListAt(into []fs.FileInfo, _ int64) (int, error) {
	return copy(into, []fs.FileInfo{i}), io.EOF
}
