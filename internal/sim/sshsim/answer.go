package sshsim

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"interlock/internal/shell"
)

// Answer is the default handler. It plays a small Debian server, and sees
// through sudo, pct exec, sh -c, pipes and lists. A container's files are kept
// under /var/lib/lxc/VMID/rootfs.
func (s *Server) Answer(ctx context.Context, command Command) Reply {
	return machine{ctx: ctx, files: s.files, name: s.name}.script(command.Line, string(command.Stdin))
}

// machine is the host, or a container on it, for the length of one command.
type machine struct {
	ctx        context.Context
	files      *files
	name, root string
}

func (m machine) script(text, stdin string) (reply Reply) {
	parsed, err := syntax.NewParser().Parse(strings.NewReader(text), "sh")
	if err != nil {
		return failure(2, "%v", err)
	}
	for _, statement := range parsed.Stmts {
		if reply = reply.then(m.statement(text, statement, stdin)); reply.Signal != "" {
			break
		}
	}
	return reply
}

func (m machine) statement(text string, statement *syntax.Stmt, stdin string) Reply {
	switch command := statement.Cmd.(type) {
	case *syntax.BinaryCmd:
		left := m.statement(text, command.X, stdin)
		switch {
		case command.Op == syntax.Pipe:
			return Reply{Stderr: left.Stderr}.then(m.statement(text, command.Y, left.Stdout))
		case left.Signal == "" && (left.ExitCode == 0) == (command.Op == syntax.AndStmt):
			return left.then(m.statement(text, command.Y, stdin))
		}
		return left
	case *syntax.CallExpr:
		source := text[command.Pos().Offset():command.End().Offset()]
		argv, literal := shell.Split(source)
		if !literal {
			argv = strings.Fields(source)
		}
		return m.run(argv, stdin)
	}
	return failure(2, "sh: this simulated host understands only simple commands, pipes and lists")
}

func (m machine) run(argv []string, stdin string) Reply {
	if len(argv) == 0 {
		return Reply{}
	}
	program, args := path.Base(argv[0]), argv[1:]
	operands := slices.DeleteFunc(slices.Clone(args), isOption)
	switch {
	case program == "sudo" && len(operands) > 0:
		return m.run(args[slices.Index(args, operands[0]):], stdin)
	case program == "pct" && len(args) > 3 && args[0] == "exec":
		m.name, m.root = "ct"+args[1], "/var/lib/lxc/"+args[1]+"/rootfs"
		m.files.seed(m.root, m.name)
		return m.run(args[3:], stdin)
	case program == "sh" && len(args) == 5 && args[2] == "interlock-look":
		return m.look(args[3], args[4])
	case program == "sh" && len(args) == 5 && args[2] == "interlock-write":
		return m.write(args[3], stdin)
	case (program == "sh" || program == "bash") && len(args) > 1 && args[0] == "-c":
		return m.script(args[1], stdin)
	}
	first := append(operands, "")[0]
	switch program {
	case "echo":
		return Reply{Stdout: strings.Join(args, " ") + "\n"}
	case "false":
		return Reply{ExitCode: 1}
	case "exit":
		code, _ := strconv.Atoi(first)
		return Reply{ExitCode: code}
	case "date":
		return Reply{Stdout: time.Now().UTC().Format(time.UnixDate) + "\n"}
	case "sleep":
		return m.sleep(first)
	case "ls":
		return m.ls(cmp.Or(first, "/root"))
	case "cat", "head", "tail", "grep", "sort", "wc":
		return m.filter(program, args, operands, stdin)
	}
	program = strings.TrimSuffix(program, "-get") // apt-get answers as apt does
	for _, key := range []string{program + " " + first, program} {
		if text, ok := canned[key]; ok {
			last := append([]string{""}, operands...)[len(operands)]
			return Reply{Stdout: strings.NewReplacer("HOST", m.name, "NAME", last).Replace(text)}
		}
	}
	return failure(127, "sh: %s: command not found", program)
}

func (m machine) sleep(seconds string) Reply {
	length, err := time.ParseDuration(seconds + "s")
	if err != nil {
		return failure(1, "sleep: invalid time interval '%s'", seconds)
	}
	select {
	case <-time.After(length):
		return Reply{}
	case <-m.ctx.Done():
		return Reply{Signal: "TERM"}
	}
}

func (m machine) ls(name string) Reply {
	info, err := m.files.stat(m.path(name))
	switch {
	case err != nil:
		return failure(2, "ls: cannot access '%s': No such file or directory", name)
	case !info.IsDir():
		return Reply{Stdout: name + "\n"}
	}
	return Reply{Stdout: strings.Join(append(m.files.list(m.path(name)), ""), "\n")}
}

// filter plays the programs that work on the lines of files or of stdin.
func (m machine) filter(program string, args, operands []string, text string) Reply {
	names := slices.DeleteFunc(slices.Clone(operands), func(operand string) bool { return !path.IsAbs(operand) })
	if len(names) > 0 {
		text = ""
	}
	for _, name := range names {
		content, ok := m.files.read(m.path(name))
		if !ok {
			return failure(1, "%s: %s: No such file or directory", program, name)
		}
		text += content
	}
	lines, count := slices.Collect(strings.Lines(text)), 10
	for _, arg := range args {
		if n, err := strconv.ParseUint(strings.TrimLeft(arg, "-n"), 10, 16); err == nil {
			count = int(n)
		}
	}
	switch count = min(count, len(lines)); program {
	case "head":
		lines = lines[:count]
	case "tail":
		lines = lines[len(lines)-count:]
	case "sort":
		slices.Sort(lines)
	case "wc":
		lines = []string{fmt.Sprintln(len(lines))}
	case "grep":
		lines = slices.DeleteFunc(lines, func(line string) bool { return len(operands) == 0 || !strings.Contains(line, operands[0]) })
		if len(lines) == 0 {
			return Reply{ExitCode: 1}
		}
	}
	return Reply{Stdout: strings.Join(lines, "")}
}

// look and write answer as Interlock's file scripts would.
func (m machine) look(name, limit string) Reply {
	info, err := m.files.stat(m.path(name))
	state := "readable"
	if err != nil {
		state = "absent"
	} else if info.IsDir() {
		state = "irregular"
	}
	most, _ := strconv.ParseUint(limit, 10, 31)
	content := info.content[:min(int(most), len(info.content))]
	return Reply{Stdout: fmt.Sprintf("%s\x00%d\x00%d\x00%s\x00%s", state, info.Size(), info.modified.Unix(), name, content)}
}

func (m machine) write(name, content string) Reply {
	if _, err := m.files.stat(path.Dir(m.path(name))); err != nil {
		return failure(3, "interlock-write: cd: can't cd to %s", path.Dir(name))
	}
	m.files.write(m.path(name), content)
	return Reply{}
}

func (m machine) path(name string) string { return path.Join("/", m.root, name) }

func (r Reply) then(next Reply) Reply {
	next.Stdout, next.Stderr = r.Stdout+next.Stdout, r.Stderr+next.Stderr
	return next
}

func failure(code int, format string, args ...any) Reply {
	return Reply{ExitCode: code, Stderr: fmt.Sprintf(format+"\n", args...)}
}

func isOption(arg string) bool { return strings.HasPrefix(arg, "-") }
