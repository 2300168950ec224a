package daemon

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"interlock/internal/config"
	"interlock/policy"
)

// A setup is all that a reload can replace.
type setup struct {
	rules  *policy.Engine
	config *config.Config
}

// changesFrom says what differs from an earlier setup. It gives keys' names, and no value but groups.
func (s setup) changesFrom(old setup) []string {
	var changes []string
	if old.rules == nil || old.rules.Revision() != s.rules.Revision() {
		changes = append(changes, "policy "+s.rules.Revision())
	}
	return slices.Concat(changes,
		changesAmong("agent", old.config.Agents, s.config.Agents, func(a config.Agent) []string { return a.Groups }),
		changesAmong("person", old.config.People, s.config.People, func(p config.Person) []string { return p.Groups }),
	)
}

func changesAmong[T any](noun string, old, now map[string]T, groups func(T) []string) (changes []string) {
	for _, name := range slices.Sorted(maps.Keys(now)) {
		if was, known := old[name]; !known {
			changes = append(changes, fmt.Sprintf("%s %s in groups %v", noun, name, groups(now[name])))
		} else if keys := changedKeys(was, now[name]); len(keys) > 0 {
			changes = append(changes, fmt.Sprintf("%s %s in groups %v with new %s", noun, name, groups(now[name]), strings.Join(keys, ", ")))
		}
	}
	for _, name := range missing(old, now) {
		changes = append(changes, fmt.Sprintf("%s %s removed", noun, name))
	}
	return changes
}

// lacksPartOf reports whether an agent, a person or a policy's file is gone, as they are while a copy is under way.
func (s setup) lacksPartOf(old setup) bool {
	return len(missing(old.config.Agents, s.config.Agents))+len(missing(old.config.People, s.config.People))+
		len(missing(old.rules.Sources().Files, s.rules.Sources().Files)) > 0
}

func missing[T any](old, now map[string]T) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(old)), func(name string) bool { _, kept := now[name]; return kept })
}

// changedKeys names the keys in which two tables of the configuration differ.
func changedKeys[T any](old, now T) (keys []string) {
	for field := range reflect.TypeFor[T]().Fields() {
		was, is := reflect.ValueOf(old).FieldByIndex(field.Index), reflect.ValueOf(now).FieldByIndex(field.Index)
		if !reflect.DeepEqual(was.Interface(), is.Interface()) {
			keys = append(keys, field.Tag.Get("toml"))
		}
	}
	return keys
}

// reloadable lists the keys that take effect with no restart. Where the policy
// lies is not among them, or a file that was cut short could switch it off.
var reloadable = []string{"agents", "people", "wait"}

func restartWarnings(running, written *config.Config) []string {
	keys := slices.DeleteFunc(changedKeys(*running, *written), func(key string) bool { return slices.Contains(reloadable, key) })
	if len(keys) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("The configuration has changes that need a restart: %s.", strings.Join(keys, ", "))}
}

func (s setup) groupWarnings() (texts []string) {
	for _, group := range s.rules.Groups() {
		if !s.config.Fills(group) {
			texts = append(texts, fmt.Sprintf("The policy asks for the group %q, and nobody is in it.", group))
		}
	}
	return texts
}
