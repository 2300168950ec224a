package e2e

import (
	"bufio"
	"encoding/json/v2"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"interlock/internal/e2e/rig"
)

// greetingOfDemo starts the demo, and returns all that it tells a newcomer.
func greetingOfDemo(t *testing.T) string {
	t.Helper()
	scratch := t.TempDir()
	demo := exec.Command(rig.Binary, "demo", "--listen", "127.0.0.1:0")
	demo.Dir, demo.Stderr = scratch, t.Output()
	demo.Env = []string{"TMPDIR=" + scratch, "HOME=" + scratch, "GORACE=atexit_sleep_ms=0"}
	out, err := demo.StdoutPipe()
	if err == nil {
		err = demo.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = demo.Process.Signal(os.Interrupt) // Wait says if it had already ended
		err := demo.Wait()
		if left, _ := os.ReadDir(scratch); err != nil || len(left) > 0 {
			t.Errorf("the demo ended with %v, and left %v", err, left)
		}
	})
	var greeting strings.Builder
	for lines := bufio.NewScanner(out); lines.Scan() && !strings.Contains(lines.Text(), "Ctrl-C"); {
		greeting.WriteString(lines.Text() + "\n")
	}
	return greeting.String()
}

func TestNewcomerRunsTheStoryInTheDemo(t *testing.T) {
	t.Parallel()
	nodeCommand(t)
	greeting := greetingOfDemo(t)
	connectLine := regexp.MustCompile(`(http://\S+)/mcp --header "Authorization: Bearer (\S+)"`).FindStringSubmatch(greeting)
	oncall := regexp.MustCompile(`(?m)^\s+oncall\s+(ilk_\w+)`).FindStringSubmatch(greeting)
	if connectLine == nil || oncall == nil {
		t.Fatalf("the demo says:\n%s", greeting)
	}
	agent := &tsClient{
		t: t, agents: startNodeAgents(t),
		Library: "sdk", Era: "legacy", Transport: "http", Elicitation: "none", URL: connectLine[1] + "/mcp", Token: connectLine[2],
	}
	agent.connect()
	approved := func(tool, arguments string) rig.Reply {
		agent.begin(tool, arguments)
		vote, _ := http.NewRequest(http.MethodPost, connectLine[1]+"/api/requests/"+agent.expect("progress").RequestID+"/approve", strings.NewReader("{}"))
		vote.Header = http.Header{"Authorization": {"Bearer " + oncall[1]}, "Content-Type": {"application/json"}}
		response, err := http.DefaultClient.Do(vote)
		if err != nil || response.StatusCode != http.StatusOK {
			t.Fatalf("the vote got %v, %v", response, err)
		}
		response.Body.Close()
		return agent.reply("done")
	}
	oldTest := func() (vmid string) {
		agent.begin("list_guests", `{}`)
		var guests struct {
			Items []struct {
				VMID int    `json:"vmid"`
				Name string `json:"name"`
			} `json:"items"`
		}
		if err := json.Unmarshal(agent.reply("done").Result, &guests); err != nil || len(guests.Items) == 0 {
			t.Fatalf("the guests are %v, %v", guests, err)
		}
		for _, guest := range guests.Items {
			if guest.Name == "old-test" {
				return strconv.Itoa(guest.VMID)
			}
		}
		return ""
	}

	approved("delete_guest", `{"vmid": `+oldTest()+`, "reason": "It is no longer used."}`)
	if oldTest() != "" {
		t.Error("old-test is still listed")
	}
	if reply := approved("ssh_exec", `{"host": "web1", "command": "systemctl restart nginx", "reason": "It hangs."}`); !strings.Contains(reply.Text, `"exit_code":0`) {
		t.Errorf("the command gave %s", reply.Text)
	}
}
