package e2e

import (
	"bufio"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"sync"
	"testing"
	"time"

	"interlock/internal/e2e/rig"
	"interlock/internal/testenv"
)

// nodeCommand runs a script in the folder of the official TypeScript clients.
func nodeCommand(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(testenv.Program(t, "node"), args...)
	cmd.Dir = filepath.Join(testenv.Root(), "internal", "e2e", "clients")
	if _, err := os.Stat(filepath.Join(cmd.Dir, "node_modules")); err != nil {
		testenv.Missing(t, "internal/e2e/clients/node_modules (npm ci)")
	}
	return cmd
}

// nodeAgents is one Node process that runs clients/agent.ts, for any number of clients.
type nodeAgents struct {
	mu      sync.Mutex
	orders  io.Writer
	inboxes []chan clientEvent
}

// clientSetup is Setup in clients/connect.ts.
type clientSetup struct {
	Library     string `json:"library"`
	Era         string `json:"era"`
	Transport   string `json:"transport"`
	Elicitation string `json:"elicitation"`
	URL         string `json:"url"`
	Token       string `json:"token"`
	Binary      string `json:"binary"`
}

func (s clientSetup) String() string {
	return s.Library + "-" + s.Era + "-" + s.Transport + "-" + s.Elicitation
}

type clientEvent struct {
	Client    int            `json:"client"`
	Kind      string         `json:"kind"`
	Era       string         `json:"era"`
	Message   string         `json:"message"`
	RequestID string         `json:"request_id"`
	Question  clientQuestion `json:"question"`
	Result    struct {
		Content []struct {
			Text string `json:"text"`
		} `json:"content"`
		Structured any  `json:"structuredContent"`
		IsError    bool `json:"isError"`
	} `json:"result"`
}

type clientQuestion struct {
	Mode    string `json:"mode"`
	Message string `json:"message"`
	URL     string `json:"url"`
}

func startNodeAgents(t *testing.T) *nodeAgents {
	t.Helper()
	cmd := nodeCommand(t, "agent.ts")
	events, out := io.Pipe()
	cmd.Stdout, cmd.Stderr = out, t.Output()
	orders, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	n := &nodeAgents{orders: orders}
	var reading sync.WaitGroup
	reading.Go(func() {
		lines := bufio.NewScanner(events)
		for lines.Buffer(nil, 1<<24); lines.Scan(); {
			var event clientEvent
			if err := json.Unmarshal(lines.Bytes(), &event); err != nil {
				t.Errorf("agent.ts printed %s: %v", lines.Bytes(), err)
				continue
			}
			n.mu.Lock()
			n.inboxes[event.Client] <- event
			n.mu.Unlock()
		}
	})
	t.Cleanup(func() {
		orders.Close()
		if err := cmd.Wait(); err != nil {
			t.Errorf("agent.ts: %v", err)
		}
		out.Close()
		reading.Wait()
	})
	return n
}

// tsClient is one official client. Its methods fail the test that it is lent to.
type tsClient struct {
	clientSetup
	t      *testing.T
	agents *nodeAgents
	number int
	inbox  chan clientEvent
	// questions holds the elicitations that it has been sent.
	questions []clientQuestion
}

// connect opens a new connection, which hears nothing of any earlier one.
func (c *tsClient) connect() {
	c.t.Helper()
	c.agents.mu.Lock()
	c.Binary, c.number, c.inbox = rig.Binary, len(c.agents.inboxes), make(chan clientEvent, 1000)
	c.agents.inboxes = append(c.agents.inboxes, c.inbox)
	c.agents.mu.Unlock()
	setup, _ := json.Marshal(c.clientSetup)
	c.order(`"verb": "connect", "setup": %s`, setup)
	if era := c.expect("connected").Era; era != c.Era {
		c.t.Fatalf("the client speaks the %s era", era)
	}
}

// disconnect closes the client, whatever it is in the middle of.
func (c *tsClient) disconnect() {
	c.t.Helper()
	c.order(`"verb": "close"`)
	for c.next().Kind != "closed" {
		continue
	}
}

func (c *tsClient) order(members string, values ...any) {
	c.t.Helper()
	order := jsontext.Value(fmt.Sprintf(`{"client": %d, %s}`, c.number, fmt.Sprintf(members, values...)))
	if err := order.Compact(); err != nil {
		c.t.Fatal(err)
	}
	if _, err := c.agents.orders.Write(append(order, '\n')); err != nil {
		c.t.Fatal(err)
	}
}

func (c *tsClient) begin(tool, arguments string) {
	c.t.Helper()
	c.beginWithin(2*rig.Patience, tool, arguments)
}

func (c *tsClient) beginWithin(timeout time.Duration, tool, arguments string) {
	c.t.Helper()
	c.order(`"verb": "call", "call": {"name": %q, "arguments": %s}, "timeout_ms": %d`, tool, arguments, timeout.Milliseconds())
}

func (c *tsClient) next() clientEvent {
	c.t.Helper()
	select {
	case event := <-c.inbox:
		if event.Kind == "question" {
			c.questions = append(c.questions, event.Question)
		}
		return event
	case <-time.After(rig.Patience):
		c.t.Fatal("the client has fallen silent")
		return clientEvent{}
	}
}

// expect returns the next event of a kind. Only progress and questions may come before it.
func (c *tsClient) expect(kind string) clientEvent {
	c.t.Helper()
	for {
		if event := c.next(); event.Kind == kind {
			return event
		} else if event.Kind != "progress" && event.Kind != "question" {
			c.t.Fatalf("want %s, got %+v", kind, event)
		}
	}
}

// reply returns the open call's reply, which must have that status.
func (c *tsClient) reply(status string) rig.Reply {
	c.t.Helper()
	result := c.expect("reply").Result
	reply := rig.Reply{Text: result.Content[0].Text, IsError: result.IsError}
	var text any
	if json.Unmarshal([]byte(reply.Text), &text) != nil || !reflect.DeepEqual(text, result.Structured) {
		c.t.Fatalf("the text is %s and the structure %v", reply.Text, result.Structured)
	}
	if err := json.Unmarshal([]byte(reply.Text), &reply); err != nil || reply.Status != status {
		c.t.Fatalf("want %s, got %s (%v)", status, reply.Text, err)
	}
	return reply
}
