package tools

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
	"slices"
	"strings"

	"interlock/internal/plan"
	"interlock/internal/proxmox"
)

// settings are Proxmox's own configuration keys, with values as people write
// them. Inspection checks each key, and encodes SSH keys as it does for call_api.
type settings map[string]jsontext.Value

// notSettings are parameters that would change what the request is about.
var notSettings = []string{"vmid", "node", "delete"}

// prepare rewrites the values as Proxmox wants them.
func (s settings) prepare() error {
	for _, key := range slices.Sorted(maps.Keys(s)) {
		value := s[key]
		switch kind := value.Kind(); {
		case slices.Contains(notSettings, key):
			return invalid(`Argument "set.%s" is not a setting.`, key)
		case kind == 'n' || kind == '{':
			return invalid(`Argument %.80q must be a string, a number or a boolean. To remove a setting, use update_guest's "unset".`, "set."+key)
		}
		rewritten, err := rewrite(key, value)
		if err != nil {
			return invalid("Argument %.80q %v.", "set."+key, err)
		}
		s[key] = rewritten
	}
	return nil
}

func rewrite(key string, value jsontext.Value) (jsontext.Value, error) {
	switch key {
	case "sshkeys", "ssh-public-keys":
		return json.Marshal(strings.Join(proxmox.Texts(value), "\n"))
	case "memory", "balloon", "swap":
		return inMebibytes(value)
	default:
		return value, nil
	}
}

// inMebibytes converts a size with a unit. Any other value is Proxmox's own form.
func inMebibytes(value jsontext.Value) (jsontext.Value, error) {
	written := proxmox.Text(value)
	if value.Kind() != '"' || strings.Contains(written, "=") || strings.Trim(written, "0123456789") == "" {
		return value, nil
	}
	var amount size
	err := amount.UnmarshalText([]byte(written))
	return number(amount.mebibytes()), err
}

// over returns the parameters with the settings laid over them.
func (s settings) over(params plan.Params, t plan.GuestType) plan.Params {
	for key, value := range s {
		params[settingKey(key, t)] = value
	}
	return params
}

// settingKey lets a guest's name be "name", whatever its type.
func settingKey(key string, t plan.GuestType) string {
	if key == "name" {
		return nameKey(t)
	}
	return key
}
