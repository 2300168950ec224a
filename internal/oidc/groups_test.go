package oidc

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"interlock/internal/config"
	"interlock/internal/identity"
	"interlock/internal/store"
	"interlock/internal/store/storetest"
)

func TestGroupsFollowTheStoreAndTheConfiguration(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shared := storetest.Open(t)
		replica := func(keep time.Duration, names map[string]string) *Groups {
			c := config.OIDC{Issuer: issuer, Groups: names, KeepGroups: config.Duration{Duration: keep}}
			g := &Groups{Config: c, Store: shared, Directory: identity.NewDirectory(&config.Config{OIDC: &c, People: map[string]config.Person{"oncall": {OIDCSubject: "u-1"}}})}
			go g.Follow(t.Context())
			return g
		}
		want := func(g *Groups, groups ...string) {
			t.Helper()
			synctest.Wait()
			if got := g.Directory.People()["oncall"].Groups; !slices.Equal(got, groups) {
				t.Errorf("the groups are %v, want %v", got, groups)
			}
		}
		names := map[string]string{"dba": "db", "ops": "Site Ops", "network": "net"}
		first, second := replica(24*time.Hour, names), replica(24*time.Hour, names)
		err := shared.Update(func(tx *store.Tx) error {
			first.Remember(tx, first.Directory.People()["oncall"], []string{"db", "Site Ops", "admin", "network"})
			return nil
		})
		wantProblem(t, "the sign-in", err, "")
		want(second, "dba", "ops")

		stricter := replica(time.Hour, map[string]string{"dba": "db-leads", "ops": "Site Ops"})
		want(stricter, "ops")
		time.Sleep(time.Hour)
		want(stricter)
		want(second, "dba", "ops")
		time.Sleep(23 * time.Hour)
		want(second)
	})
}
