package slacksim

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// object is JSON on its way in or out.
type object = map[string]any

// call is one request to the Web API. Arguments that are not text are JSON.
type call struct {
	url.Values
	method, token string
}

func (c call) flag(name string, otherwise bool) bool {
	if on, err := strconv.ParseBool(c.Get(name)); err == nil {
		return on
	}
	return otherwise
}

// method is one of the Web API's methods. serve runs with the server locked.
type method struct {
	token string
	serve func(*Server, call) (object, *Refusal)
}

var methods = map[string]method{
	"apps.connections.open": {AppToken, (*Server).openConnection},
	"auth.test":             {BotToken, (*Server).authTest},
	"chat.delete":           {BotToken, (*Server).deleteMessage},
	"chat.postEphemeral":    {BotToken, (*Server).postEphemeral},
	"chat.postMessage":      {BotToken, (*Server).postMessage},
	"chat.update":           {BotToken, (*Server).updateMessage},
	"conversations.history": {BotToken, (*Server).history},
	"conversations.info":    {BotToken, (*Server).channelInfo},
	"conversations.replies": {BotToken, (*Server).replies},
	"views.open":            {BotToken, (*Server).openView},
}

func (s *Server) serveMethod(w http.ResponseWriter, r *http.Request) {
	c, refusal := readCall(r)
	defer s.change()()
	s.calls[c.method]++
	if s.down {
		http.Error(w, "Service Unavailable", http.StatusServiceUnavailable)
		return
	}

	status, reply := http.StatusOK, object{}
	if refusal == nil {
		refusal = s.admit(c)
	}
	if refusal == nil {
		w.Header().Set("X-OAuth-Scopes", s.scopesOf(c.token))
		if wait := s.throttle(c); wait > 0 {
			w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(wait.Seconds()))))
			status, refusal = http.StatusTooManyRequests, refuse("ratelimited")
		} else {
			reply, refusal = methods[c.method].serve(s, c)
		}
	}

	if refusal != nil {
		refusal.Method = c.method
		s.refusals = append(s.refusals, *refusal)
		reply = object{"error": refusal.Code, "response_metadata": object{"messages": refusal.Details}}
	} else if s.losses[c.method] > 0 {
		s.losses[c.method]--
		panic(http.ErrAbortHandler)
	}
	reply["ok"] = refusal == nil
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_, _ = w.Write(encode(reply))
}

func readCall(r *http.Request) (call, *Refusal) {
	c := call{method: r.PathValue("method"), token: strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")}
	if err := r.ParseForm(); err != nil {
		return c, refuse("invalid_form_data", err.Error())
	}
	c.Values = r.Form
	c.token = cmp.Or(c.token, r.PostForm.Get("token"))
	if !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") || r.ContentLength == 0 {
		return c, nil
	}

	var members map[string]jsontext.Value
	if err := json.UnmarshalRead(r.Body, &members); err != nil {
		return c, refuse("invalid_json", err.Error())
	}
	for name, value := range members {
		if text, err := jsontext.AppendUnquote(nil, value); err == nil {
			value = text
		}
		c.Set(name, string(value))
	}
	return c, nil
}

// admit checks what every method has in common.
func (s *Server) admit(c call) *Refusal {
	m, known := methods[c.method]
	switch {
	case !known:
		return refuse("unknown_method")
	case c.token == "":
		return refuse("not_authed")
	case c.token != BotToken && c.token != AppToken:
		return refuse("invalid_auth")
	case c.token != m.token:
		return refuse("not_allowed_token_type")
	}
	if codes := s.failures[c.method]; len(codes) > 0 {
		s.failures[c.method] = codes[1:]
		return refuse(codes[0])
	}
	if strings.HasPrefix(c.method, "chat.") {
		return s.needScope("chat:write")
	}
	return nil
}

func (s *Server) needScope(scope string) *Refusal {
	if !slices.Contains(s.scopes, scope) {
		return refuse("missing_scope", "needed: "+scope)
	}
	return nil
}

func (s *Server) scopesOf(token string) string {
	if token == AppToken {
		return "connections:write"
	}
	return strings.Join(s.scopes, ",")
}

func (s *Server) authTest(call) (object, *Refusal) {
	return object{
		"url": "https://simulated.slack.invalid/", "team": "Simulated", "team_id": TeamID,
		"user": "interlock", "user_id": BotUserID, "bot_id": BotID, "is_enterprise_install": false,
	}, nil
}

// encode marshals values that this package built, which cannot fail.
func encode(value any) jsontext.Value {
	text, err := json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		panic(err)
	}
	return text
}
