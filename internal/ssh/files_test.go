//go:build unix

package ssh_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"interlock/internal/fault"
	"interlock/internal/ssh"
	"interlock/internal/testenv"
)

// eachWay runs a test over SFTP, under sudo and in a container, in an empty folder.
func eachWay(t *testing.T, test func(t *testing.T, files ssh.Files, dir string)) {
	t.Helper()
	server := testenv.StartSSHD(t)
	if _, err := exec.LookPath("sudo"); err != nil || os.Geteuid() != 0 {
		server.Install(t, "sudo", `[ "$1 $2" = "-n --" ] && shift 2 && exec "$@"`)
	}
	pct := `[ "$1 $2 $3" = "exec 101 --" ] && shift 3 && exec "$@"`
	if busybox, err := exec.LookPath("busybox"); err == nil { // the container is then like Alpine's
		applets := t.TempDir()
		ok(exec.Command(busybox, "--install", "-s", applets).Run())
		pct = `shift 4; PATH=` + applets + ` exec sh "$@"`
	}
	server.Install(t, "pct", pct)
	hosts := one(t, server.Host)
	route := must(hosts.Route(t.Context(), "web", ""))
	sudo := route
	sudo.Sudo = true
	for name, files := range map[string]ssh.Files{"sftp": hosts.Files(route, 0), "sudo": hosts.Files(sudo, 0), "container": hosts.Files(route, 101)} {
		t.Run(name, func(t *testing.T) {
			if name != "sftp" && runtime.GOOS != "linux" {
				t.Skip("the scripts are for Linux")
			}
			test(t, files, must(filepath.EvalSymlinks(t.TempDir())))
		})
	}
}

func TestLook(t *testing.T) {
	t.Parallel()
	eachWay(t, func(t *testing.T, files ssh.Files, dir string) { //nolint:thelper // this is the test itself
		odd := dir + `/-it's "$(é)" *`
		write(odd, "a\x00\xffbcd")
		ok(os.Symlink(odd, dir+"/link"))
		ok(os.Symlink(dir, dir+"/folder"))
		ok(syscall.Mkfifo(dir+"/pipe", 0o600))
		for _, path := range []string{odd, dir + "/link", dir + "/folder/link"} {
			got := must(files.Look(t.Context(), path, 4))
			if got.Path != odd || got.State != ssh.Readable || got.Size != 6 || string(got.Content) != "a\x00\xffb" || got.Modified.Year() < 2000 {
				t.Errorf("%s: %+v", path, got)
			}
		}
		for name, want := range map[string]ssh.State{"/none": ssh.Absent, "/no/folder": ssh.Absent, "/pipe": ssh.Irregular, "": ssh.Irregular} {
			if got := must(files.Look(t.Context(), dir+name, 4)); got.State != want || got.Path != dir+name {
				t.Errorf("%s: %+v, want %s", name, got, want)
			}
		}
		if runtime.GOOS == "linux" {
			if got := must(files.Look(t.Context(), "/proc/self/status", 1<<20)); !strings.HasPrefix(string(got.Content), "Name:") {
				t.Errorf("/proc/self/status: %+v", got)
			}
		}
	})
}

func TestWrite(t *testing.T) {
	t.Parallel()
	eachWay(t, func(t *testing.T, files ssh.Files, dir string) { //nolint:thelper // this is the test itself
		path := dir + `/-it's "$(é)" *`
		if !must(files.Write(t.Context(), path, nil)) || read(path) != "" {
			t.Error("an empty file was not created atomically")
		}
		if os.Geteuid() == 0 {
			ok(os.Chown(path, 12, 34))
		}
		ok(os.Chmod(path, 0o750|fs.ModeSetuid))
		before := must(os.Stat(path))
		content := strings.Repeat("é\x00\xff\n", 200_000)
		if !must(files.Write(t.Context(), path, []byte(content))) || read(path) != content {
			t.Error("the content was not replaced atomically")
		}
		after := must(os.Stat(path))
		was, is := before.Sys().(*syscall.Stat_t), after.Sys().(*syscall.Stat_t)
		if after.Mode() != before.Mode() || is.Uid != was.Uid || is.Gid != was.Gid || os.SameFile(before, after) {
			t.Errorf("was %v %+v, is %v %+v", before.Mode(), was, after.Mode(), is)
		}

		ok(os.Symlink(path, dir+"/link"))
		ok(os.Symlink(dir, dir+"/folder"))
		for name, want := range map[string]fault.Code{"/link": fault.Conflict, "/folder/new": fault.Conflict, "/no/folder": fault.NotFound} {
			_, err := files.Write(t.Context(), dir+name, []byte("x"))
			wantFault(t, err, want, name)
		}
		if left := must(os.ReadDir(dir)); len(left) != 3 || read(path) != content {
			t.Errorf("the folder holds %v", left)
		}
	})
}

func TestWriteWithFewRights(t *testing.T) {
	t.Parallel()
	for denied, want := range map[string]string{"mkdir": "new", "fsetstat": "new", "mkdir,open": "old"} {
		server := testenv.StartSSHD(t, "ForceCommand internal-sftp -P "+denied)
		hosts, path := one(t, server.Host), server.Dir+"/file"
		files := hosts.Files(must(hosts.Route(t.Context(), "web", "")), 0)
		write(path, "old")
		atomic, err := files.Write(t.Context(), path, []byte("new"))
		if atomic || read(path) != want || fault.Is(err, fault.BackendForbidden) != (want == "old") {
			t.Errorf("without %s: %q, atomic %t, %v", denied, read(path), atomic, err)
		}
		if got := must(files.Look(t.Context(), path, 9)); (got.State == ssh.Unreadable) != (want == "old") || got.Size != 3 {
			t.Errorf("without %s: %+v", denied, got)
		}
	}
}

func TestBrokenInputReplacesNothing(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("the scripts are for Linux")
	}
	server := testenv.StartSSHD(t)
	server.Install(t, "pct", `shift 3; head -c 2 | "$@"`)
	hosts, path := one(t, server.Host), server.Dir+"/file"
	write(path, "old")
	_, err := hosts.Files(must(hosts.Route(t.Context(), "web", "")), 101).Write(t.Context(), path, []byte("new content"))
	wantFault(t, err, fault.BackendError, "cut short")
	if left := must(filepath.Glob(server.Dir + "/.interlock*")); read(path) != "old" || len(left) > 0 {
		t.Errorf("the file holds %q, beside %q", read(path), left)
	}

	// A shell that takes the content for commands quotes it in its complaints.
	files := hosts.Files(must(hosts.Route(t.Context(), "web", "")), 101)
	for script, want := range map[string]string{"exec sh": "not found", "echo hunter2 >&2; cat; exit 9": "exit code 9"} {
		server.Install(t, "pct", script)
		_, err := files.Write(t.Context(), path, []byte("hunter2\n"))
		wantFault(t, err, fault.BackendError, want)
		if _, errLook := files.Look(t.Context(), path, 9); strings.Contains(fmt.Sprint(err, errLook), "hunter2") {
			t.Errorf("the content is in %q or %q", err, errLook)
		}
	}
}
