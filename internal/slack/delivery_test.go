package slack_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"interlock/internal/config"
	"interlock/internal/sim/slacksim"
	"interlock/internal/store"
	"interlock/internal/testenv"
)

func TestUnchangedCardIsLeftAlone(t *testing.T) {
	w := start(t, "")
	id, card := w.ask("stop_guest", args{"vmid": 105})
	w.await(about(w.call("stop_guest", args{"vmid": 104}).ID))
	w.stop()
	w.serve()
	if again := w.deliver(store.SubjectRequest, id); !again.Equal(w.request(id).AttendedUntil) {
		t.Errorf("the card is next looked at %v, not when the agent stops waiting", again)
	}
	w.wantCount("posts", w.slack.Calls("chat.postMessage"), 2)
	w.wantCount("updates", w.slack.Calls("chat.update"), 0)
	w.connected()
	w.click(oncall, card, "Approve")
	w.await(about(id), containing("Status: done"))
}

func TestCardSaysWhenTheAgentHasLeft(t *testing.T) {
	w := prepare(t, "")
	agent := w.config.Agents["assistant"]
	agent.Wait.Duration = -29 * time.Second // the gate adds thirty
	w.config.Agents["assistant"] = agent
	w.serve()
	id, _ := w.ask("stop_guest", args{"vmid": 105})
	w.await(about(id), containing("no longer waiting"))
}

func TestOneReminderThenExpiry(t *testing.T) {
	w := start(t, `review contains {"rule": "quick", "message": "Quick.", "groups": ["dba"], "expires": "6s"} if input.risk == "destructive"`)
	id, card := w.ask("stop_guest", args{"vmid": 105})
	reminder := w.await(slacksim.InThread(card), containing("Reminder"))
	w.wantText(reminder.Text, dba)
	w.deliver(store.SubjectRequest, id)
	w.wantButtons(w.await(about(id), containing("Expired")), "open_page")
	w.wantCount("reminders", len(w.slack.Messages(slacksim.InThread(card))), 1)
	w.refused(dba, card, "Approve", "expired")
}

func TestLostReplyGivesNoSecondCard(t *testing.T) {
	w := start(t, "")
	// The look fails for want of a scope, so the doubt has to outlive a restart.
	w.slack.SetScopes("chat:write")
	w.slack.LoseNextReply("chat.postMessage")
	id, card := w.ask("stop_guest", args{"vmid": 100})
	w.until("the scope is asked for", func() bool { return strings.Contains(w.log.String(), "slack-manifest.yaml") })
	w.stop()
	w.slack.SetScopes("chat:write", "channels:history")
	w.serve()
	w.connected()
	w.click(oncall, card, "Approve")
	w.await(slacksim.Updated(card), about(id), containing("oncall approved"))
	w.wantCount("posts", w.slack.Calls("chat.postMessage"), 1)
}

func TestPausedReplicaTakesItsCardBack(t *testing.T) {
	w := prepare(t, "")
	simulator := must(url.Parse(strings.TrimSuffix(w.config.Slack.APIURL, "/api/")))
	var posts atomic.Int32
	held, release := make(chan struct{}), make(chan struct{})
	proxy := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "chat.postMessage") && posts.Add(1) == 1 {
			close(held)
			<-release
		}
		testenv.Proxy(simulator).ServeHTTP(rw, r)
	}))
	t.Cleanup(proxy.Close)
	w.config.Slack.APIURL = proxy.URL + "/api/"
	w.serve()
	id := w.call("stop_guest", args{"vmid": 105}).ID
	<-held
	time.Sleep(time.Until(w.deliver(store.SubjectRequest, id)))
	w.deliver(store.SubjectRequest, id)
	card := w.await(about(id))
	close(release)
	w.until("the second card is deleted", func() bool { return w.slack.Calls("chat.delete") == 1 })
	if cards := w.slack.Messages(about(id)); len(cards) != 1 || cards[0].TS != card.TS {
		t.Errorf("%d cards are left", len(cards))
	}
}

func TestDeletedCardIsPostedAnewWhilePending(t *testing.T) {
	w := start(t, "")
	id, old := w.ask("stop_guest", args{"vmid": 100})
	w.slack.Delete(old)
	w.approveOnPage("oncall", id)
	card := w.await(about(id), containing("oncall approved"))
	w.refused(dba, old, "Approve", "current card")

	w.slack.Delete(card)
	w.approveOnPage("dba", id)
	w.until("the request ends", func() bool { return !w.request(id).Status.Open() })
	w.deliver(store.SubjectRequest, id)
	w.wantCount("cards of an ended request", len(w.slack.Messages(about(id))), 0)
}

func TestBurstLosesNoCard(t *testing.T) {
	w := start(t, "")
	w.slack.SetRateLimit("chat.postMessage", 30*time.Millisecond, 30)
	var ids []string
	for i := range 100 {
		ids = append(ids, w.call("ssh_exec", args{"host": "web1", "command": fmt.Sprint("rm /tmp/", i)}).ID)
	}
	for i, card := range must(w.slack.WaitMessages(w.ctx, 100)) {
		if !about(ids[i])(card) {
			t.Fatalf("card %d is out of order:\n%s", i, card.Text)
		}
	}
	if refused := len(w.slack.Refusals()); refused > 4 {
		t.Errorf("%d calls were refused, so Retry-After was not honoured", refused)
	}
}

func TestLongRateLimitHoldsUpNothingElse(t *testing.T) {
	w := start(t, "")
	w.slack.SetRateLimit("chat.postMessage", time.Hour, 1)
	id, card := w.ask("stop_guest", args{"vmid": 105})
	w.call("stop_guest", args{"vmid": 104})
	w.call("stop_guest", args{"vmid": 103})
	w.click(oncall, card, "Approve")
	w.await(about(id), containing("Status: done"))
	w.wantCount("posts", w.slack.Calls("chat.postMessage"), 2)
}

func TestClosedChannelHoldsUpNoOther(t *testing.T) {
	w := prepare(t, "")
	w.slack.SetChannel(slacksim.Channel{ID: "CPROD", BotAbsent: true})
	w.config.Slack.Routes = []config.Route{{Tag: "prod", Channel: "CPROD"}}
	w.serve()
	waiting := w.call("stop_guest", args{"vmid": 100})
	w.ask("stop_guest", args{"vmid": 105})
	w.wantText(w.log.String(), "CPROD", "/invite")
	if w.deliver(store.SubjectRequest, waiting.ID).IsZero() {
		t.Error("the card was given up")
	}
}

func TestCatchUpAfterAnOutage(t *testing.T) {
	w := prepare(t, "")
	w.slack.SetDown(true)
	w.serve()
	decided, waiting := w.call("stop_guest", args{"vmid": 105}).ID, w.call("stop_guest", args{"vmid": 104}).ID
	w.approveOnPage("dba", decided)
	w.until("the request ends", func() bool { return !w.request(decided).Status.Open() })
	if w.daemon.Slack.Connected() {
		t.Error("connected to a Slack that is down")
	}
	w.slack.Advance(time.Hour)
	w.slack.SetDown(false)
	w.wantButtons(w.await(about(decided)), "open_page")
	card := w.await(about(waiting))
	w.connected()

	w.slack.SetDown(true)
	w.until("the outage is noticed", func() bool { return !w.daemon.Slack.Connected() })
	w.slack.FailNext("apps.connections.open", "invalid_auth")
	w.slack.SetDown(false)
	w.connected()
	w.slack.Disconnect("refresh_requested")
	w.connected()
	w.click(oncall, card, "Approve")
	w.await(about(waiting), containing("Status: done"))
	w.wantCount("cards", len(w.slack.Messages()), 2)
}

func TestNoTokenReachesTheLog(t *testing.T) {
	w := prepare(t, "")
	echo := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(rw, `{"ok": false, "error": "refused %s %s"}`, slacksim.BotToken, slacksim.AppToken)
	}))
	t.Cleanup(echo.Close)
	w.config.Slack.APIURL = echo.URL + "/"
	w.serve()
	w.call("stop_guest", args{"vmid": 105})
	w.until("both failures are logged", func() bool {
		log := w.log.String()
		return strings.Contains(log, "not connected") && strings.Contains(log, "chat.postMessage: refused [secret] [secret]")
	})
}

func TestCheckpointIsPostedOnce(t *testing.T) {
	w := start(t, "")
	const line = `{"seq":7,"hash":"ab*c_"} <!here>`
	w.deliver(store.SubjectCheckpoint, line)
	w.deliver(store.SubjectCheckpoint, line)
	w.deliver("unheard-of", "x")
	w.deliver(store.SubjectRequest, "gone")
	if all := w.slack.Messages(); len(all) != 1 || all[0].Text != line || all[0].Channel != slacksim.DefaultChannel {
		t.Errorf("posted %+v", all)
	}
}
