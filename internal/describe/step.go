package describe

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"interlock/internal/approval"
	"interlock/internal/plan"
	"interlock/internal/shell"
)

// Operation is what a step sends.
type Operation struct {
	Summary string `json:"summary"`
	// Exact is the whole request or command as it goes out. It may have several lines.
	Exact string `json:"exact"`
	// Command is what the agent wrote, if Exact wraps it in a shell, sudo or
	// pct exec. It may have several lines.
	Command string `json:"command,omitzero"`
	// Route says by which way Exact is sent.
	Route string `json:"route,omitzero"`
	// Terms holds the rest of what was asked: timeout, accepted exit codes, the digest of stdin.
	Terms []plan.Fact `json:"terms,omitempty"`
	// Input is the stdin, the new content or the diff of a revealed request.
	Input Content `json:"input,omitzero"`
}

// Step is one step of the plan, and what has become of it.
type Step struct {
	// Number counts from 1.
	Number int `json:"number"`
	Operation
	// Notes says that policy added the step, or that it has run before.
	Notes  []string    `json:"notes,omitempty"`
	Impact []plan.Fact `json:"impact,omitempty"`
	// Changes has [Unset] for a value that there is none of.
	Changes []plan.Change `json:"changes,omitempty"`
	// Preconditions are checked again right before the step runs.
	Preconditions []plan.Fact `json:"preconditions,omitempty"`

	Status approval.Status `json:"status"`
	// Result is the task's last word or the exit code, and any error.
	Result string `json:"result,omitzero"`
	UPID   string `json:"upid,omitzero"`
	// Output is what the step of a revealed request printed or returned.
	Output []Content `json:"output,omitempty"`
}

// Unset stands for the value of a setting that has none.
const Unset = "(unset)"

func stepOf(i int, s approval.Step) Step {
	step := Step{
		Number: i + 1, Operation: operationOf(s), Impact: facts(s.Impact), Preconditions: facts(s.Preconditions),
		Status: s.Status, Result: ending(s.Outcome), UPID: Escape(s.Outcome.UPID), Output: output(s.Result),
	}
	if s.Error != nil && step.Result != "" {
		step.Result += ". "
	}
	if s.Error != nil {
		step.Result += s.Error.Message
	}
	step.Result = Escape(step.Result)
	if s.Snapshot != "" {
		step.Notes = append(step.Notes, "Policy added this snapshot. If it fails, nothing else runs.")
	}
	if s.RanIn != "" {
		step.Notes = append(step.Notes, "This step already ran in request "+Escape(s.RanIn)+", and would run again.")
	}
	for _, c := range s.Changes {
		step.Changes = append(step.Changes, plan.Change{Key: Escape(c.Key), Before: cmp.Or(Escape(c.Before), Unset), After: cmp.Or(Escape(c.After), Unset)})
	}
	return step
}

func facts(raw []plan.Fact) (all []plan.Fact) {
	for _, f := range raw {
		all = append(all, fact(f.Name, f.Value))
	}
	return all
}

func ending(o approval.Outcome) string {
	switch {
	case o.ExitCode != nil:
		return "Exit code " + strconv.Itoa(*o.ExitCode)
	case o.Signal != "":
		return "Ended by signal " + o.Signal
	case o.ExitStatus != "":
		return "Task result: " + o.ExitStatus
	default:
		return ""
	}
}

func hasInput(s approval.Step) bool {
	return s.Command != nil && s.Command.Stdin.Size > 0 || s.File != nil && s.File.Write
}

func operationOf(s approval.Step) Operation {
	op := Operation{Summary: Escape(s.Summary), Input: input(s.Operation)}
	switch {
	case s.API != nil:
		op.Exact, op.Route = requestLines(s.API), "the API of cluster "+s.API.Cluster
	case s.Command != nil:
		op.setCommand(s.Command)
	case s.File != nil && s.File.Write:
		op.Exact, op.Route = "write "+Escape(s.File.Path), route(s.File.Place, s.File.Route)
		op.Terms = append(op.Terms, digest("Content", s.File.Content))
	case s.File != nil:
		op.Exact, op.Route = "read "+Escape(s.File.Path), route(s.File.Place, s.File.Route)
	case s.Console != nil:
		op.Exact, op.Route = fmt.Sprint("console ", s.Console.VMID), "the API of cluster "+s.Console.Cluster
	case s.Query != nil:
		op.Exact = Escape(strings.TrimSpace(s.Query.Name + " " + string(s.Query.Arguments)))
	}
	op.Route = Escape(op.Route)
	if len(s.OKExitCodes) > 0 {
		op.Terms = append(op.Terms, fact("Goes on after exit code", "0 "+strings.Trim(fmt.Sprint(s.OKExitCodes), "[]")))
	}
	if s.RetryForSeconds > 0 {
		op.Terms = append(op.Terms, fact("Tried again for", seconds(s.RetryForSeconds)))
	}
	return op
}

// requestLines gives each value as JSON, so that none can pass for two.
func requestLines(r *plan.Request) string {
	lines := []string{r.Method + " " + r.Path}
	for _, name := range slices.Sorted(maps.Keys(r.Params)) {
		lines = append(lines, "  "+name+" = "+string(r.Params[name]))
	}
	return strings.Join(escapeAll(lines), "\n")
}

func (op *Operation) setCommand(c *plan.Command) {
	sent := strings.Join(c.Sent, " ")
	if c.Route.SSH == nil {
		sent = shell.Quote(c.Sent)
	}
	op.Exact, op.Route = EscapeLines(sent), route(c.Place, c.Route)
	if c.Text != sent {
		op.Command = EscapeLines(c.Text)
	}
	op.Terms = append(op.Terms, fact("Timeout", seconds(c.TimeoutSeconds)))
	if c.Stdin.Size > 0 {
		op.Terms = append(op.Terms, digest("Stdin", c.Stdin))
	}
}

func route(place plan.Place, r plan.Route) string {
	if r.SSH == nil {
		return fmt.Sprintf("the guest agent, %s in cluster %s", r.GuestAgent, place.Cluster)
	}
	text := fmt.Sprintf("SSH as %s@%s", r.SSH.User, r.SSH.Address)
	if len(r.SSH.Via) > 0 {
		text += ", through " + strings.Join(r.SSH.Via, " and ")
	}
	if r.SSH.Sudo {
		text += ", with sudo"
	}
	if place.Address != "" {
		text += fmt.Sprintf(", at an address that the agent chose for host %s, with host key %s", r.SSH.Host, r.SSH.HostKey)
	}
	return text
}

func digest(name string, d plan.Digest) plan.Fact {
	return fact(name, count(int(d.Size), "byte")+", SHA-256 "+d.SHA256)
}

func seconds(n int) string {
	if n%60 != 0 {
		return count(n, "second")
	}
	return Span(time.Duration(n) * time.Second)
}
