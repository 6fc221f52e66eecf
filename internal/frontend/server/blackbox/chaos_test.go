//go:build unix

package blackbox

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/testkit/pgtest"
)

var (
	chaosFaults = flag.Int("faults", 10, "how many faults TestChaos makes")
	chaosInputs = flag.Int("inputs", 400, "how many inputs TestChaos sends")
	released    = flag.String("released", "", "the binary of a release, from which TestUpgrade upgrades")
)

const (
	chaosLease   = time.Second
	chaosClients = 24
)

// chaos is three replicas, their database, and what goes wrong with them.
type chaos struct {
	*machine
	model    *testkit.Model
	database *pgtest.Server
	standby  *pgtest.Server
	passfile string
	// program is what a replica is started from.
	program  string
	replicas [3]*replica
	// kinds are the first words of the clients' inputs: see respondInChaos.
	kinds []string
	// permits has a value for each input that may be sent.
	permits chan struct{}
}

type replica struct {
	*server
	address string
	link    *pgtest.Link
}

// TestChaos has clients send inputs, with calls, jobs, asks and sub-agents, while replicas are killed,
// frozen, cut off and drained, their connections fall silent, and the database crashes, fills up,
// fails over and changes its password. The clients' ledgers must then add up.
//
//	go test ./internal/frontend/server/blackbox -run Chaos -v -faults 200 -inputs 50000 -timeout 1h
func TestChaos(t *testing.T) {
	c := newChaos(t, testkit.Binary())
	c.kinds = append(c.kinds, "team ")
	faults := []func(*replica){
		c.kill, c.fill, c.freeze, c.silence, c.cutOff, c.leadToStandby, c.failOver, c.drain, c.rotatePassword, c.crashDatabase,
	}
	c.run(*chaosFaults, func(i int) { faults[i%len(faults)](pick(c.replicas[:]...)) })
}

// TestUpgrade replaces the replicas of a release one by one under the same clients. One of them starts again on the new schema first.
//
//	go test ./internal/frontend/server/blackbox -run Upgrade -v -released /path/to/the/old/midturn
func TestUpgrade(t *testing.T) {
	if *released == "" {
		t.Skip("it needs -released")
	}
	c := newChaos(t, *released)
	programs := []string{testkit.Binary(), *released, testkit.Binary(), testkit.Binary()}
	c.run(len(programs), func(i int) {
		c.program = programs[i]
		c.drain(c.replicas[i%len(c.replicas)])
	})
}

func newChaos(t *testing.T, program string) *chaos {
	c := &chaos{program: program, database: pgtest.Start(t), passfile: filepath.Join(t.TempDir(), "pgpass"), permits: make(chan struct{})}
	c.machine = newMachine(t).with("MIDTURN_TOKEN="+chaosToken, "PGPASSFILE="+c.passfile)
	c.kinds = []string{"say ", "say ", "run ", "ask "}
	c.model = testkit.NewModel(t, respondInChaos)
	c.database.AddUser("replica", "the-first-password")
	c.storePassword("the-first-password")
	for i := range c.replicas {
		c.replicas[i] = &replica{address: pgtest.FreeAddress(t), link: pgtest.NewLink(t, c.database.Address)}
		c.boot(c.replicas[i])
	}
	c.database.Exec(`CREATE PUBLICATION everything FOR ALL TABLES`)
	return c
}

// run makes the faults while the clients send their inputs, and then audits.
func (c *chaos) run(faults int, fault func(int)) {
	clients, ctx := errgroup.WithContext(c.t.Context())
	ledgers := make([][]*ledger, chaosClients)
	for i := range ledgers {
		clients.Go(func() (err error) {
			ledgers[i], err = c.talk(ctx, i)
			return err
		})
	}
	for i := 0; i < faults && ctx.Err() == nil; i++ {
		share := *chaosInputs*(i+1)/faults - *chaosInputs*i/faults
		c.permit(ctx, share/2) // so that the fault meets work under way
		var rest sync.WaitGroup
		rest.Go(func() { c.permit(ctx, share-share/2) })
		fault(i)
		rest.Wait()
	}
	close(c.permits)
	testkit.Must(c.t, clients.Wait())
	c.audit(faults, slices.Concat(ledgers...))
}

func (c *chaos) permit(ctx context.Context, inputs int) {
	for range inputs {
		select {
		case c.permits <- struct{}{}:
		case <-ctx.Done():
		}
	}
}

func (c *chaos) boot(r *replica) {
	cmd := c.command(append([]string{
		"serve", "--listen", r.address, "--advertise", "http://" + r.address, "--database", strings.Replace(r.link.URL(), "postgres@", "replica@", 1),
		"--lease", chaosLease.String(), "--shared-root", "--shutdown-timeout", "5s", "--idle-timeout", "2s",
	}, c.model.Flags()...)...)
	cmd.Path = c.program
	r.server = c.launch(cmd)
}

func (c *chaos) kill(r *replica) {
	r.Kill()
	c.boot(r)
}

func (c *chaos) drain(r *replica) {
	r.stop()
	c.boot(r)
}

// outage is how long a fault lasts: some end within the lease, and most after it.
func outage() time.Duration { return chaosLease/2 + rand.N(3*chaosLease/2) }

func (c *chaos) freeze(r *replica) {
	r.Signal(syscall.SIGSTOP)
	time.Sleep(outage())
	r.Signal(syscall.SIGCONT)
}

// cutOff delivers a replica's last statements at the worst time: when another has claimed its sessions, and not yet written to them.
func (c *chaos) cutOff(r *replica) {
	mend := r.link.Cut()
	time.Sleep(chaosLease * 4 / 5)
	c.onSend(new(func(sent []byte) {
		if bytes.Contains(sent, []byte("FROM midturn_records")) {
			time.Sleep(chaosLease / 8) // less than the silence that a replica bears
			mend()
			time.Sleep(chaosLease / 20)
		}
	}))
	time.Sleep(chaosLease)
	c.onSend(nil)
	mend()
}

func (c *chaos) onSend(see *func([]byte)) {
	for _, r := range c.replicas {
		r.link.OnSend.Store(see)
	}
}

// silence leaves a replica's connections open, and loses all that they carry, or only the answers.
func (c *chaos) silence(r *replica) {
	pick(r.link.Silence, r.link.LoseAnswers)()
	time.Sleep(outage() / 2)
}

// fill has the database take no records, for lack of room or behind a lock. Sometimes a replica is lost meanwhile.
func (c *chaos) fill(r *replica) {
	mend := pick(
		func() func() { return c.database.Refuse("disk_full") },
		func() func() { return c.database.Refuse("out_of_memory") },
		func() func() { return c.database.Lock("midturn_records") },
	)()
	pick(c.kill, c.silence, func(*replica) {}, func(*replica) {})(r)
	time.Sleep(outage())
	mend()
}

// leadToStandby has one replica's address of the database lead to a standby for a while.
func (c *chaos) leadToStandby(r *replica) {
	c.standby = c.database.Standby()
	r.link.LeadTo(c.standby.Address)
	time.Sleep(outage())
	r.link.LeadTo(c.database.Address)
}

// failOver crashes the primary. The address leads to its synchronous standby, which leadToStandby has made, before that is promoted.
func (c *chaos) failOver(*replica) {
	old := c.database
	old.AwaitStandby()
	old.Crash()
	c.database = c.standby
	for _, r := range c.replicas {
		r.link.LeadTo(c.database.Address)
	}
	time.Sleep(outage() / 4)
	c.database.Promote()
	old.Remove()
}

// rotatePassword changes it in the database some time before it does in the file, and ends the connections.
func (c *chaos) rotatePassword(*replica) {
	password := fmt.Sprintf("password-%x", rand.Uint64())
	c.database.Exec(fmt.Sprintf(`ALTER ROLE replica PASSWORD '%s'`, password))
	c.database.Exec(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'replica'`)
	time.Sleep(outage() / 4)
	c.storePassword(password)
}

func (c *chaos) storePassword(password string) {
	testkit.WriteFile(c.t, c.passfile, "*:*:*:replica:"+password+"\n")
}

func (c *chaos) crashDatabase(*replica) {
	c.database.Crash()
	time.Sleep(outage() / 2)
	c.database.Restart()
}

// respondInChaos calls a tool if the last message asks for one. Each command writes a word of its own to the file "ran".
func respondInChaos(r *testkit.Request) {
	last := r.Chat().Last()
	r.Say("…")
	time.Sleep(rand.N(20 * time.Millisecond))
	switch kind, _, _ := strings.Cut(last.Content.Text, " "); {
	case last.Role == "user" && kind == "run":
		r.Bash(fmt.Sprintf("echo %x >> ran; sleep 0.0%d; echo finished", rand.Uint64(), rand.N(10)))
	case last.Role == "user" && kind == "ask":
		r.Call("lookup", "{}")
	case last.Role == "user" && kind == "team":
		r.Call("agent", fmt.Sprintf(`{"description":"help","prompt":"%s task","background":%t}`, pick("run", "ask"), pick(true, false)))
	default:
		r.Finish("ok")
	}
}
