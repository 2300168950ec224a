package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	// connectLimit is for one of the URL's hosts, and leaves time to try the next.
	connectLimit = 3 * time.Second
	pingLimit    = 2 * time.Second
)

// settings do not leave to the server's defaults what the store relies on.
const settings = `
	-- A commit that is acknowledged and then lost would let a step be claimed twice.
	SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
	-- A stalled reader must not hold back vacuuming for ever.
	SET idle_in_transaction_session_timeout = '1min';
	SET lock_timeout = '1s';
	-- Every query walks the primary key, even if it was planned while the table was small.
	SET enable_seqscan = off;
	SET enable_bitmapscan = off;
	SET jit = off`

// parse keeps the URL out of its errors: in a malformed one, nobody can tell which part is the password.
func parse(url string) (*pgxpool.Config, error) {
	_, rest, _ := strings.Cut(url, "://")
	if at := strings.LastIndex(rest, "@"); at >= 0 && strings.ContainsAny(rest[:at], "@/?#") {
		return nil, errors.New("the URL is ambiguous: in a name or a password, write @ / ? # as %40 %2F %3F %23")
	}
	config, err := pgxpool.ParseConfig(url)
	if file, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("the URL names a file that cannot be read: %w", file)
	}
	if err != nil {
		return nil, errors.New("the URL is not valid: check its port and options, and that its password is percent-encoded")
	}
	conn := config.ConnConfig
	conn.ConnectTimeout = cmp.Or(conn.ConnectTimeout, connectLimit)
	conn.RuntimeParams["application_name"] = cmp.Or(conn.RuntimeParams["application_name"], "interlock")
	// A standby would answer reads from the past.
	conn.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	config.PingTimeout = pingLimit
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		_, err := conn.Exec(ctx, settings)
		return err
	}
	return config, nil
}
