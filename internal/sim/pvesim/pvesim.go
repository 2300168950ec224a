// Package pvesim is a stateful, simulated Proxmox VE cluster on loopback, for
// the demo, the tests and the benchmarks. It answers in Proxmox's shapes and
// refuses with Proxmox's status lines. It shares no code with the client,
// which it is there to check, and it runs nothing on this machine.
//
// The sample cluster has the nodes pve1, pve2 and pve3, and the storages local
// (ISOs, container templates, backups), local-lvm (disks), ceph (disks, shared)
// and backups (shared). Its guests are:
//
//	VMID  type  name             node  status   disk on    pool        tags
//	100   qemu  web-1            pve1  running  ceph       production  prod;web           backed up
//	101   qemu  web-2            pve2  running  ceph       production  prod;web           HA
//	102   qemu  db-1             pve1  running  ceph       production  db;prod;protected  protection=1, backed up
//	103   qemu  db-replica       pve3  running  local-lvm              db                 last night's backup failed
//	104   qemu  ci-runner        pve2  running  local-lvm  dev         ci                 snapshots clean, pre-upgrade
//	105   qemu  staging          pve1  running  ceph       dev                            backed up
//	106   qemu  old-test         pve3  stopped  local-lvm  scratch                        backed up
//	107   qemu  win-build        pve3  running  ceph       dev         windows            agent not running
//	200   lxc   dns              pve1  running  ceph       production  prod
//	201   lxc   monitoring       pve2  running  local-lvm
//	202   lxc   wiki             pve3  running  ceph                                      snapshot pre-upgrade, backed up
//	203   lxc   sandbox          pve2  stopped  local-lvm  scratch
//	9000  qemu  debian-13-cloud  pve1  stopped  ceph                                      cloud-init template
//
// Where it differs from Proxmox: a privilege is held everywhere or nowhere, a
// 401 is not delayed, a connection may carry more than 100 requests, and an
// endpoint that is not simulated answers 501.
package pvesim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"
	"uuid"

	"interlock/internal/config"
)

// The versions of Proxmox VE that can be simulated.
const (
	Version9 = "9.2.3"
	Version8 = "8.4.2"
)

// TokenID names the one API token that the cluster accepts.
const TokenID = "interlock@pve!gate"

// Options shape a cluster. The zero value gives the sample cluster on
// [Version9], whose tasks have ended by the time their UPID is returned.
type Options struct {
	Version string
	// Guests, if not zero, replaces the sample's guests with this many
	// generated ones, named guest-100 and so on after their VMIDs.
	Guests int
	// Standalone puts every guest on pve1, which is in no cluster.
	Standalone bool
	// TaskDuration is how long each task runs.
	TaskDuration time.Duration
	// HADelay is how long after its task has ended an HA guest changes state or node.
	HADelay time.Duration
	// StatusLag is how long a guest made through the API stays [Guest.Unreported].
	StatusLag time.Duration
	// SchemaFile is the path of Proxmox's API schema. If it is set, a request
	// that breaks the schema is refused and kept in [Server.Violations].
	SchemaFile string
	// NoLog keeps no requests, for benchmarks and the demo.
	NoLog bool
}

// Server is a running cluster. Its methods are safe for concurrent use. Those
// that change state panic if given a node or guest that does not exist.
type Server struct {
	version string
	secret  string
	noLog   bool
	schema  *schema
	ca      *authority
	nodes   []*node
	started time.Time

	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup

	mu sync.Mutex
	// cache holds the encoded answers of the hottest reads until anything changes.
	cache      map[string][]byte
	requests   []Request
	violations []string
	intercept  func(Request) Fault
	revoked    map[string]bool

	guests   map[int]*Guest
	pools    map[string]string
	storages []storage
	volumes  []Volume
	users    map[string]*user
	firewall map[string][]object

	tasks        []*task
	taskByUPID   map[string]*task
	taskDuration time.Duration
	haDelay      time.Duration
	statusLag    time.Duration
	holds        int
	held         []func()
	endings      []ending

	exec       ExecFunc
	processes  map[int]*process
	lastPID    int
	vncAddress string
	consoles   map[string]console
}

// Start starts a cluster, with one TLS listener on loopback for each node.
func Start(opts Options) (*Server, error) {
	s := &Server{
		version:      cmp.Or(opts.Version, Version9),
		secret:       uuid.New().String(),
		noLog:        opts.NoLog,
		started:      time.Now(),
		cache:        map[string][]byte{},
		revoked:      map[string]bool{},
		guests:       map[int]*Guest{},
		firewall:     map[string][]object{},
		taskByUPID:   map[string]*task{},
		taskDuration: opts.TaskDuration,
		haDelay:      opts.HADelay,
		statusLag:    opts.StatusLag,
		exec:         CannedExec,
		processes:    map[int]*process{},
		lastPID:      4000,
		consoles:     map[string]console{},
	}
	if s.version != Version9 && s.version != Version8 {
		return nil, fmt.Errorf("pvesim: version %q is neither %s nor %s", s.version, Version9, Version8)
	}
	var err error
	if opts.SchemaFile != "" {
		if s.schema, err = loadSchema(opts.SchemaFile); err != nil {
			return nil, fmt.Errorf("pvesim: read the schema: %w", err)
		}
	}
	if s.ca, err = newAuthority(); err != nil {
		return nil, fmt.Errorf("pvesim: make a CA: %w", err)
	}
	s.populate(opts)
	s.ctx, s.stop = context.WithCancel(context.Background())
	for _, n := range s.nodes {
		if err := s.listen(n); err != nil {
			return nil, errors.Join(fmt.Errorf("pvesim: start %s: %w", n.name, err), s.Close())
		}
	}
	return s, nil
}

// Close stops the cluster and drops its connections.
func (s *Server) Close() error {
	s.change(s.stop)
	var err error
	for _, n := range s.nodes {
		if n.http != nil {
			err = errors.Join(err, n.http.Close())
		}
	}
	s.running.Wait()
	return err
}

// Cluster returns the configuration that reaches the cluster, with one URL and
// one fingerprint for each node, in the order pve1, pve2, pve3.
func (s *Server) Cluster() config.Cluster {
	cluster := config.Cluster{TokenID: TokenID, TokenSecret: config.Secret(s.secret)}
	for _, n := range s.nodes {
		cluster.URLs = append(cluster.URLs, n.url)
		cluster.Fingerprints = append(cluster.Fingerprints, fmt.Sprintf("%x", n.fingerprint))
	}
	return cluster
}

// CAPEM returns the certificate of the CA that signed the nodes' certificates.
func (s *Server) CAPEM() []byte { return s.ca.pem() }

func (s *Server) isVersion8() bool { return strings.HasPrefix(s.version, "8.") }

// change runs f with the state locked.
func (s *Server) change(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.cache)
	f()
}

// background runs f until Close. The caller holds the lock.
func (s *Server) background(f func()) {
	if s.ctx.Err() == nil {
		s.running.Go(f)
	}
}

// after makes a change after a delay, or at once if there is none. The caller holds the lock.
func (s *Server) after(delay time.Duration, f func()) {
	if delay <= 0 {
		f()
		return
	}
	s.background(func() {
		select {
		case <-time.After(delay):
			s.change(f)
		case <-s.ctx.Done():
		}
	})
}
