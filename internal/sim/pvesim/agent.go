package pvesim

import (
	"context"
	"encoding/base64"
	"slices"
	"strings"
	"unicode"
)

const (
	maxAgentOutput = 16 << 20
	maxAgentInput  = 65536
	maxFileContent = 61440
)

// Command is what the guest agent was asked to run.
type Command struct {
	Guest Guest
	Argv  []string
	Stdin string
}

// Output is how a command ended.
type Output struct {
	Stdout, Stderr string
	ExitCode       int
	// Signal, if not zero, is reported in place of the exit code.
	Signal int
}

// ExecFunc stands in for a guest's programs. The process runs until it
// returns, which it must do when ctx ends.
type ExecFunc func(ctx context.Context, command Command) Output

// SetExec replaces [CannedExec] for commands yet to start.
func (s *Server) SetExec(exec ExecFunc) { s.change(func() { s.exec = exec }) }

// CannedExec knows echo, cat, hostname, true, false and a few diagnostics,
// alone or under "sh -c". For anything else it says that nothing was run.
func CannedExec(_ context.Context, command Command) Output {
	argv := command.Argv
	if len(argv) == 3 && strings.HasSuffix(argv[0], "sh") && argv[1] == "-c" && strings.TrimSpace(argv[2]) != "" {
		argv = strings.Fields(argv[2])
	}
	switch program := argv[0][strings.LastIndex(argv[0], "/")+1:]; program {
	case "true":
		return Output{}
	case "false":
		return Output{ExitCode: 1}
	case "echo":
		return Output{Stdout: strings.Join(argv[1:], " ") + "\n"}
	case "hostname":
		return Output{Stdout: command.Guest.Name() + "\n"}
	case "cat":
		if len(argv) == 1 {
			return Output{Stdout: command.Stdin}
		}
		if content, ok := command.Guest.Files[argv[1]]; ok {
			return Output{Stdout: content}
		}
		return Output{Stderr: "cat: " + argv[1] + ": No such file or directory\n", ExitCode: 1}
	default:
		if text, ok := diagnostics[program]; ok {
			return Output{Stdout: text}
		}
		return Output{Stdout: "simulated guest: " + program + " was not really run\n"}
	}
}

var diagnostics = map[string]string{
	"whoami": "root\n",
	"id":     "uid=0(root) gid=0(root) groups=0(root)\n",
	"uname":  "Linux\n",
	"uptime": " 09:41:07 up 30 days,  2:13,  0 users,  load average: 0.21, 0.17, 0.12\n",
	"df":     "Filesystem      Size  Used Avail Use% Mounted on\n/dev/sda1        32G   11G   20G  36% /\n",
	"free":   "        total     used     free\nMem:  4025536  1610212  2415324\nSwap:       0        0        0\n",
}

type process struct {
	guest *Guest
	// output is nil while the process runs.
	output *Output
}

// withAgent refuses unless the guest's agent answers.
func withAgent(handle handler) handler {
	return func(s *Server, c *call) (any, error) {
		switch g := c.guest; {
		case !g.hasAgent():
			return nil, failf("No QEMU guest agent configured")
		case !g.Running:
			return nil, failf("VM %d is not running", g.VMID)
		case g.AgentDown || g.Paused:
			return nil, failf("QEMU guest agent is not running")
		}
		return handle(s, c)
	}
}

// informs is an agent command that wraps its answer in "result".
func informs(result func(*Guest) any) handler {
	return withAgent(func(_ *Server, c *call) (any, error) { return object{"result": result(c.guest)}, nil })
}

func agentPing(*Guest) any         { return object{} }
func agentHostName(g *Guest) any   { return object{"host-name": g.Name()} }
func agentInterfaces(g *Guest) any { return g.interfaces("ipv4") }

func agentOSInfo(g *Guest) any {
	if strings.HasPrefix(g.Config["ostype"], "win") {
		return object{"id": "mswindows", "name": "Microsoft Windows", "pretty-name": "Windows 11 Pro", "version-id": "11", "machine": "x86_64"}
	}
	return object{
		"id": "debian", "name": "Debian GNU/Linux", "pretty-name": "Debian GNU/Linux 13 (trixie)",
		"version": "13 (trixie)", "version-id": "13", "kernel-release": "6.12.48+deb13-amd64", "machine": "x86_64",
	}
}

// asLatin1 sends each byte as the character with its number, as Proxmox does.
func asLatin1(data string) string {
	runes := make([]rune, len(data))
	for i := range len(data) {
		runes[i] = rune(data[i])
	}
	return string(runes)
}

// bytesParam is the way back, which Perl refuses for a character above U+00FF.
func (c *call) bytesParam(name string, limit int) (string, error) {
	var data []byte
	for _, r := range c.text(name) {
		if r > unicode.MaxLatin1 {
			return "", failf("Wide character in subroutine entry")
		}
		data = append(data, byte(r))
	}
	if len(data) > limit {
		return "", badParameter(name, "value may only be %d characters long", limit)
	}
	return string(data), nil
}

func (s *Server) agentExec(c *call) (any, error) {
	stdin, err := c.bytesParam("input-data", maxAgentInput)
	if err := first(c.require("command"), err); err != nil {
		return nil, err
	}
	exec, p := s.exec, &process{guest: c.guest}
	command := Command{Guest: *c.guest.clone(), Argv: slices.Clone(c.args["command"]), Stdin: stdin}
	s.lastPID++
	s.processes[s.lastPID] = p
	s.background(func() {
		output := exec(s.ctx, command)
		s.change(func() { p.output = &output })
	})
	return object{"pid": s.lastPID}, nil
}

// agentExecStatus gives a finished process's result once, and then forgets the process.
func (s *Server) agentExecStatus(c *call) (any, error) {
	pid := c.number("pid")
	p := s.processes[pid]
	switch {
	case p == nil || p.guest != c.guest:
		return nil, failf("Agent error: PID %d does not exist", pid)
	case p.output == nil:
		return object{"exited": 0}, nil
	}
	delete(s.processes, pid)
	status := object{"exited": 1}
	if p.output.Signal != 0 {
		status["signal"] = p.output.Signal
	} else {
		status["exitcode"] = p.output.ExitCode
	}
	for name, data := range map[string]string{"out": p.output.Stdout, "err": p.output.Stderr} {
		if data != "" {
			status[name+"-data"] = asLatin1(data[:min(len(data), maxAgentOutput)])
			status[name+"-truncated"] = bit(len(data) > maxAgentOutput)
		}
	}
	return status, nil
}

func (s *Server) agentFileRead(c *call) (any, error) {
	data, ok := c.guest.Files[c.text("file")]
	if !ok {
		return nil, failf("Agent error: failed to open file '%s' (mode: 'r'): No such file or directory", c.text("file"))
	}
	data = data[min(max(c.number("offset"), 0), len(data)):]
	read := data[:min(max(c.numberOr("count", maxAgentOutput), 0), maxAgentOutput, len(data))]
	answer := object{"content": asLatin1(read), "bytes-read": len(read)}
	if c.numberOr("decode", 1) == 0 {
		answer["content"] = base64.StdEncoding.EncodeToString([]byte(read))
	}
	if len(read) < len(data) {
		answer["truncated"] = 1
	}
	return answer, nil
}

func (s *Server) agentFileWrite(c *call) (any, error) {
	content, err := c.bytesParam("content", maxFileContent)
	if err := first(c.require("file", "content"), err); err != nil {
		return nil, err
	}
	if c.numberOr("encode", 1) == 0 {
		data, err := base64.StdEncoding.DecodeString(content)
		if err != nil {
			return nil, failf("Agent error: Base64 data contains invalid characters")
		}
		content = string(data)
	}
	c.guest.Files[c.text("file")] = content
	return nil, nil
}
