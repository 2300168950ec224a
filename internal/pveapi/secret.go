package pveapi

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"regexp"
	"slices"

	"interlock/internal/plan"
)

// secretNames lists the parameters and result fields whose whole value is a
// secret, with the paths below which that holds; "" is everywhere.
//
// A secret that a call mints, such as a new token's, is masked like any other:
// an agent that held it could reach Proxmox without passing the gate.
var secretNames = map[string][]string{
	"CSRFPreventionToken":   {""},
	"cipassword":            {""},
	"client-key":            {""},
	"confirmation-password": {""},
	"corosync_authkey":      {""},
	"eab-hmac-key":          {""},
	"encryption-key":        {""},
	"keyring":               {""},
	"otel-headers":          {""},
	"otp":                   {""},
	"password":              {""},
	"secret":                {""},
	"ticket":                {""},
	"token":                 {""},
	"vncticket":             {""},

	"content":    {vmPath + "/agent/file-write"},
	"data":       {"/cluster/acme/plugins"},
	"header":     {"/cluster/notifications/endpoints/webhook"},
	"input-data": {vmPath + "/agent/exec"},
	"key":        {"/cluster/sdn/dns", nodePath + "/certificates/custom", nodePath + "/subscription"},
	"keys":       {"/access/users"},
	"recovery":   {"/access/tfa"},
	"totp":       {"/access/tfa"},
	"value":      {"/access/tfa", "/access/users"},
}

// secretParts lists the values that have a secret inside. The rest of such a
// value stays, so that an approver sees where a request leads. Each pattern's
// first group is what comes before the secret, and its second the secret.
var secretParts = map[string]*regexp.Regexp{
	"env":                     environment,
	"lxc.environment":         environment,
	"lxc.environment.runtime": environment,
	"http_proxy":              urlPassword,
	"options":                 regexp.MustCompile(`((?:^|,)\s*(?:pass|password2?|secret)=)([^,]+)`),
	"target-endpoint":         regexp.MustCompile(`(apitoken=)([^,]+)`),
	"tfa":                     regexp.MustCompile(`((?:^|,)key=)([^,]+)`),
	"url":                     urlPassword,
}

var (
	environment = regexp.MustCompile(`((?:^|\x00)[^=\x00]*=)([^\x00]+)`)
	urlPassword = regexp.MustCompile(`(://[^/:]*:)([^/]+)(@)`)
)

// secretLine finds a secret in a config file or in cloud-init data.
var secretLine = regexp.MustCompile(`(?m)^(\s*(?:cipassword|password|env|lxc\.environment(?:\.runtime)?)\s*[:=] *).+$`)

func (e *Endpoint) isSecret(name string) bool {
	return slices.ContainsFunc(secretNames[name], e.under)
}

func (e *Endpoint) maskValue(name, value string) string {
	if e.isSecret(name) && value != "" {
		return plan.Masked
	}
	if part := secretParts[name]; part != nil {
		return part.ReplaceAllString(value, "${1}"+plan.Masked+"${3}")
	}
	return value
}

// holdsMask reports whether a value has the mask where a secret belongs, as one
// does that was copied from a reply. Sending it would overwrite the secret.
func (e *Endpoint) holdsMask(name, value string) bool {
	if part := secretParts[name]; part != nil {
		return slices.ContainsFunc(part.FindAllStringSubmatch(value, -1), func(match []string) bool { return match[2] == plan.Masked })
	}
	return e.isSecret(name) && value == plan.Masked
}

// MaskSetting returns the value of a guest's setting as it may be shown.
func MaskSetting(key, value string) string {
	return (&Endpoint{Path: vmPath + "/config"}).maskValue(key, value)
}

// Mask returns the endpoint's reply, the value of "data", without its secrets.
func (e *Endpoint) Mask(data jsontext.Value) (jsontext.Value, error) {
	if data.Kind() == '"' {
		var text string
		if err := json.Unmarshal(data, &text); err != nil {
			return nil, err
		}
		return quote(secretLine.ReplaceAllString(text, "${1}"+plan.Masked)), nil
	}
	if len(data) == 0 {
		return data, nil
	}
	return e.maskMember("", data)
}

// maskMember masks a value that stands under a name in a reply.
func (e *Endpoint) maskMember(name string, value jsontext.Value) (jsontext.Value, error) {
	switch kind := value.Kind(); {
	case kind == '"' && secretParts[name] != nil:
		var text string
		err := json.Unmarshal(value, &text)
		return quote(e.maskValue(name, text)), err
	case kind != 'n' && e.isSecret(name):
		return quote(plan.Masked), nil
	case kind == '[':
		return e.maskArray(name, value)
	case kind == '{':
		return e.maskObject(value)
	}
	return value, nil
}

func (e *Endpoint) maskArray(name string, array jsontext.Value) (jsontext.Value, error) {
	var items []jsontext.Value
	err := json.Unmarshal(array, &items)
	// A container's raw LXC settings come as pairs of name and value.
	if name == "lxc" && len(items) == 2 && items[0].Kind() == '"' {
		err = json.Unmarshal(items[0], &name)
	}
	for i := 0; i < len(items) && err == nil; i++ {
		items[i], err = e.maskMember(name, items[i])
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(items)
}

func (e *Endpoint) maskObject(object jsontext.Value) (jsontext.Value, error) {
	var members map[string]jsontext.Value
	if err := json.Unmarshal(object, &members); err != nil {
		return nil, err
	}
	// Pending changes come as rows that name their setting in "key".
	var setting string
	isRow := members["key"] != nil && json.Unmarshal(members["key"], &setting) == nil
	for member, value := range members {
		name := member
		if isRow && (member == "value" || member == "pending") {
			name = setting
		}
		masked, err := e.maskMember(name, value)
		if err != nil {
			return nil, err
		}
		members[member] = masked
	}
	return json.Marshal(members, json.Deterministic(true))
}
