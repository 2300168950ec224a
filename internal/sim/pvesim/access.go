package pvesim

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"uuid"
)

const onlyRoot = "Only root may use this option."

var (
	commonPrivileges = strings.Fields(`
		Datastore.Allocate Datastore.AllocateSpace Datastore.AllocateTemplate Datastore.Audit Group.Allocate
		Mapping.Audit Mapping.Modify Mapping.Use Permissions.Modify Pool.Allocate Pool.Audit Realm.Allocate
		Realm.AllocateUser SDN.Allocate SDN.Audit SDN.Use Sys.AccessNetwork Sys.Audit Sys.Console Sys.Incoming
		Sys.Modify Sys.PowerMgmt Sys.Syslog User.Modify VM.Allocate VM.Audit VM.Backup VM.Clone VM.Config.CDROM
		VM.Config.CPU VM.Config.Cloudinit VM.Config.Disk VM.Config.HWType VM.Config.Memory VM.Config.Network
		VM.Config.Options VM.Console VM.Migrate VM.PowerMgmt VM.Snapshot VM.Snapshot.Rollback`)
	privileges8 = append([]string{"VM.Monitor"}, commonPrivileges...)
	privileges9 = append(strings.Fields(`VM.GuestAgent.Audit VM.GuestAgent.FileRead VM.GuestAgent.FileSystemMgmt
		VM.GuestAgent.FileWrite VM.GuestAgent.Unrestricted VM.Replicate`), commonPrivileges...)
)

// Revoke takes privileges such as "Pool.Audit" from the token, which starts with all of them.
func (s *Server) Revoke(privileges ...string) { s.setRevoked(privileges, true) }

// Grant gives revoked privileges back.
func (s *Server) Grant(privileges ...string) { s.setRevoked(privileges, false) }

func (s *Server) setRevoked(privileges []string, revoked bool) {
	s.change(func() {
		for _, privilege := range privileges {
			s.revoked[privilege] = revoked
		}
	})
}

func (s *Server) authenticate(header string) error {
	switch credentials, ok := strings.CutPrefix(header, "PVEAPIToken="); {
	case !ok:
		return transportRefusal(http.StatusUnauthorized, "No ticket")
	case credentials != TokenID+"="+s.secret:
		return transportRefusal(http.StatusUnauthorized, "Authentication failed!")
	}
	return nil
}

// authorize checks for a privilege, or for any of several joined by |.
func (s *Server) authorize(path, privilege string) error {
	if s.isVersion8() && strings.HasPrefix(privilege, "VM.GuestAgent.") {
		privilege = "VM.Monitor"
	}
	if slices.ContainsFunc(strings.Split(privilege, "|"), s.may) {
		return nil
	}
	return &statusError{status: http.StatusForbidden, reason: fmt.Sprintf("Permission check failed (%s, %s)", path, privilege)}
}

func (s *Server) may(privilege string) bool { return !s.revoked[privilege] }

// aclPath names what a request is about, as a permission error does.
func aclPath(pathParams map[string]string) string {
	for _, kind := range [][2]string{{"vmid", "/vms/"}, {"storage", "/storage/"}, {"node", "/nodes/"}, {"poolid", "/pool/"}} {
		if id, ok := pathParams[kind[0]]; ok {
			return kind[1] + id
		}
	}
	return "/"
}

func (s *Server) permissions(c *call) (any, error) {
	all := privileges9
	if s.isVersion8() {
		all = privileges8
	}
	held := object{}
	for _, privilege := range all {
		if s.may(privilege) {
			held[privilege] = 1
		}
	}
	paths := []string{"/", "/access", "/access/groups", "/nodes", "/pool", "/sdn", "/storage", "/vms"}
	if path := c.text("path"); path != "" {
		paths = []string{path}
	}
	answer := object{}
	for _, path := range paths {
		answer[path] = held
	}
	return answer, nil
}

type user struct {
	comment string
	// tokens are only listed: none of them opens the API.
	tokens map[string]object
}

func (s *Server) listUsers(*call) (any, error) {
	var rows []object
	for _, id := range slices.Sorted(maps.Keys(s.users)) {
		_, realm, _ := strings.CutLast(id, "@")
		row := object{"userid": id, "enable": 1, "expire": 0, "realm-type": realm}
		row.setText("comment", s.users[id].comment)
		rows = append(rows, row)
	}
	return rows, nil
}

func (s *Server) createUser(c *call) (any, error) {
	if err := c.require("userid"); err != nil {
		return nil, err
	}
	id := c.text("userid")
	if s.users[id] != nil {
		return nil, failf("create user failed: user '%s' already exists", id)
	}
	s.users[id] = &user{comment: c.text("comment"), tokens: map[string]object{}}
	return nil, nil
}

// withUser finds the user that the path names.
func withUser(handle func(*Server, *call, *user) (any, error)) handler {
	return func(s *Server, c *call) (any, error) {
		u := s.users[c.text("userid")]
		if u == nil {
			return nil, failf("no such user ('%s')", c.text("userid"))
		}
		return handle(s, c, u)
	}
}

func (s *Server) deleteUser(c *call, _ *user) (any, error) {
	delete(s.users, c.text("userid"))
	return nil, nil
}

func (s *Server) listTokens(_ *call, u *user) (any, error) {
	var rows []object
	for _, id := range slices.Sorted(maps.Keys(u.tokens)) {
		row := maps.Clone(u.tokens[id])
		row["tokenid"] = id
		rows = append(rows, row)
	}
	return rows, nil
}

func (s *Server) createToken(c *call, u *user) (any, error) {
	id := c.text("tokenid")
	if u.tokens[id] != nil {
		return nil, badParameter("tokenid", "Token already exists.")
	}
	info := object{"privsep": c.numberOr("privsep", 1), "expire": c.number("expire")}
	info.setText("comment", c.text("comment"))
	u.tokens[id] = info
	return object{"full-tokenid": c.text("userid") + "!" + id, "info": info, "value": uuid.New().String()}, nil
}

func (s *Server) deleteToken(c *call, u *user) (any, error) {
	id := c.text("tokenid")
	if u.tokens[id] == nil {
		return nil, failf("no such token '%s' for user '%s'", id, c.text("userid"))
	}
	delete(u.tokens, id)
	return nil, nil
}
