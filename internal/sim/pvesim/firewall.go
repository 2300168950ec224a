package pvesim

import (
	"maps"
	"slices"
)

// ruleSet names the firewall that a call is about: a guest's, a node's or the cluster's.
func (c *call) ruleSet() string {
	switch {
	case c.guest != nil:
		return "/vms/" + c.guest.id()
	case c.node != nil:
		return "/nodes/" + c.node.name
	}
	return "/"
}

func (s *Server) listRules(c *call) (any, error) {
	var rows []object
	for position, rule := range s.firewall[c.ruleSet()] {
		row := maps.Clone(rule)
		row["pos"] = position
		rows = append(rows, row)
	}
	return rows, nil
}

// addRule puts the rule first, and disabled unless it says otherwise.
func (s *Server) addRule(c *call) (any, error) {
	if err := c.require("type", "action"); err != nil {
		return nil, err
	}
	rule := object{}
	for _, key := range c.settings() {
		rule[key] = c.text(key)
	}
	rule["enable"] = c.number("enable")
	s.firewall[c.ruleSet()] = slices.Insert(s.firewall[c.ruleSet()], 0, rule)
	return nil, nil
}

func (s *Server) deleteRule(c *call) (any, error) {
	rules, position := s.firewall[c.ruleSet()], c.number("pos")
	if position < 0 || position >= len(rules) {
		return nil, failf("no rule at position %d", position)
	}
	s.firewall[c.ruleSet()] = slices.Delete(rules, position, position+1)
	return nil, nil
}
