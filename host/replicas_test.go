package host_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/host"
	"github.com/midturn/midturn/host/postgres"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/testkit/pgtest"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
	"github.com/midturn/midturn/tool"
)

// lapse ends a replica's lease in the database, and tells it nothing, as if it were frozen.
func lapse(db *pgtest.Server, r *rig) {
	db.Exec(fmt.Sprintf(`UPDATE midturn_replicas SET expires = now() WHERE url = '%s'`, r.url))
}

func replicas(t *testing.T) (*pgtest.Server, place) {
	t.Parallel()
	db := pgtest.Start(t)
	return db, inDatabase(db.URL(), time.Hour) // so that none notices by itself
}

func TestAnyReplicaTakesAnyCall(t *testing.T) {
	_, at := replicas(t)
	owner, other := start(t, at), start(t, at)
	owner.create("a", host.Spec{Tools: []llm.ToolSpec{refund}})
	call := other.asks("a")
	is(t, errOf(other.Send(t.Context(), "a", midturn.Input{Text: "x"})), midturn.ErrBusy)
	is(t, errOf(other.Create(t.Context(), "a", host.Spec{MaxTurns: 1})), midturn.ErrConflict)
	testkit.Must(t, errOf(other.Answer(t.Context(), "a", call.Call.ID, tool.Text("paid"))))
	equal(t, other.answer("a", "use refund"), "echo paid")
	equal(t, len(other.model.Requests()), 0)
	equal(t, other.http("HEAD /a/events", ""), "200 ")
	contains(t, other.http("DELETE /a", ""), "200 ")
	contains(t, owner.http("GET /a", ""), "404 ")
}

func TestAReplicaThatLostASessionStoresNothingAndForwards(t *testing.T) {
	db, at := replicas(t)
	old := start(t, at, func(r *rig) { r.config.HoldInterrupted = true })
	old.create("a", host.Spec{})
	lapse(db, old)
	heir := start(t, at)
	contains(t, heir.http("GET /a", ""), "200 ") // which claims it, and writes nothing

	equal(t, old.answer("a", old.send("a", "x", "").ID), "echo x")
	equal(t, len(old.model.Requests()), 0)
	equal(t, len(heir.model.Requests()), 1)
}

func TestACallOfAReplicaThatLostItsSessionNeverRuns(t *testing.T) {
	db, at := replicas(t)
	var ran atomic.Int64
	pay := func(r *rig) {
		r.session.Tools = []tool.Tool{tool.New("pay", "", func(context.Context, struct{}, tool.Call) (tool.Result, error) {
			return tool.Text(fmt.Sprint("paid ", ran.Add(1))), nil
		})}
		r.model.Respond = func(ctx context.Context, req *llm.Request) llmtest.Reply {
			if len(req.Messages) > 1 {
				return r.respond(ctx, req)
			}
			r.holding <- struct{}{}
			return llmtest.Reply{Until: r.gate, Calls: []llm.Call{{Name: "pay", Arguments: []byte("{}")}}}
		}
	}
	old := start(t, at, pay, func(r *rig) { r.config.HoldInterrupted = true })
	old.busy("a")
	lapse(db, old)
	heir := start(t, at, pay)
	testkit.Receive(t, "the takeover", heir.holding)
	close(old.gate)
	close(heir.gate)
	equal(t, old.answer("a", "hold"), "echo paid 1")
	old.cut()
	equal(t, ran.Load(), 1)
}

func TestThreeTakeoversWithoutAFinishedTurnStopTheRun(t *testing.T) {
	db, at := replicas(t)
	r := start(t, at, func(r *rig) { r.config.HoldInterrupted = true })
	r.busy("a")
	takeOver := func() {
		db.Exec(`UPDATE midturn_replicas SET expires = now()`)
		r = start(t, at)
	}
	for range 2 {
		takeOver()
		testkit.Receive(t, "the takeover", r.holding)
	}
	takeOver()
	_, err := r.Wait(t.Context(), "a", "hold")
	is(t, err, midturn.ErrHeld)
	contains(t, err.Error(), "lost its process 3 times")
	equal(t, r.list(""), "a:error")
	close(r.gate)
	testkit.Must(t, r.Resume(t.Context(), "a"))
	equal(t, r.answer("a", "hold"), "echo hold")
}

func TestADrainingReplicaTakesInputUntilItsJobHasEnded(t *testing.T) {
	_, at := replicas(t)
	working, finish := make(chan struct{}), make(chan struct{})
	slow := func(r *rig) {
		r.session.Tools = []tool.Tool{tool.New("slow", "", func(ctx context.Context, _ struct {
			Order int64 `json:"order"`
		}, call tool.Call) (tool.Result, error) {
			err := call.Background()
			<-finish
			return tool.Text("the job's outcome"), cmp.Or(err, ctx.Err())
		})}
	}
	old, heir := start(t, at, slow), start(t, at, slow)
	old.model.Respond = func(ctx context.Context, req *llm.Request) llmtest.Reply {
		if len(req.Messages) > 1 {
			close(working)
		}
		return old.respond(ctx, req)
	}
	old.send("a", "use slow", "")
	testkit.Receive(t, "the job", working)
	stopped := make(chan error)
	go func() { stopped <- old.Shutdown(t.Context()) }()
	testkit.Eventually(t, "the drain", func() bool { return old.opened.Load().State().Pausing })

	receipt := old.send("a", "after", midturn.AsFollowUp)
	equal(t, fmt.Sprint(receipt.Disposition, receipt.Held), "queuedfalse")
	equal(t, old.answer("new", old.send("new", "elsewhere", "").ID), "echo elsewhere")
	close(finish)
	equal(t, heir.answer("a", "after"), "echo after")
	testkit.Must(t, testkit.Receive(t, "the shutdown", stopped))
	contains(t, heir.http("GET /a/messages", ""), `echo `, `the job's outcome`)
	equal(t, len(old.model.Requests()), 2)
}

func TestThePeerRouteTakesOnlyTheSecretOfTheLease(t *testing.T) {
	_, at := replicas(t)
	r := start(t, at)
	r.create("a", host.Spec{})
	for _, secret := range []string{"", "wrong"} {
		req, w := httptest.NewRequest(http.MethodDelete, "/peer/v1/sessions/a", nil), httptest.NewRecorder()
		req.Header.Set("Midturn-Peer", secret)
		r.PeerHandler().ServeHTTP(w, req)
		equal(t, w.Code, http.StatusMisdirectedRequest)
	}
	equal(t, r.list(""), "a")
}

func TestNothingIsAcknowledgedWithoutTheDatabase(t *testing.T) {
	t.Parallel()
	db := pgtest.Start(t)
	r := start(t, inDatabase(db.URL(), 2*time.Second))
	r.busy("a")
	db.Crash()
	_, err := r.Send(t.Context(), "a", midturn.Input{ID: "x", Text: "x", Behavior: midturn.AsSteer})
	if !errors.Is(err, midturn.ErrOutcomeUnknown) && !errors.Is(err, midturn.ErrClosed) {
		t.Fatalf("with no database: %v", err)
	}
	contains(t, r.http("GET ", ""), "503 ", "check that the database is up")
	close(r.gate)
	db.Restart()
	equal(t, r.send("a", "x", midturn.AsSteer).Duplicate, false)
	contains(t, r.answer("a", "x"), "x")
}

func TestASessionThatIsTooNewIsLeftToAnotherReplica(t *testing.T) {
	db, at := replicas(t)
	first := start(t, at)
	first.busy("a")
	first.cut()
	rewrite := `UPDATE midturn_records SET data = convert_to(replace(convert_from(data, 'UTF8'), '"v":%d', '"v":%d'), 'UTF8')`
	db.Exec(fmt.Sprintf(rewrite, 1, 99))
	old := start(t, at, func(r *rig) { close(r.gate) })
	for range 4 {
		contains(t, old.http("GET /a", ""), "500 ", "newer")
	}
	old.cut()
	db.Exec(fmt.Sprintf(rewrite, 99, 1))
	equal(t, start(t, at, func(r *rig) { close(r.gate) }).answer("a", "hold"), "echo hold")
}

func TestARunWhoseAnswerWasStoredLastOutlivesAReplicaThatCannotOpenIt(t *testing.T) {
	db, at := replicas(t)
	first := start(t, at)
	first.create("a", host.Spec{Tools: []llm.ToolSpec{refund}})
	call := first.asks("a")
	db.Exec(`CREATE FUNCTION crash() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$;
		CREATE TRIGGER crash BEFORE UPDATE ON midturn_sessions FOR EACH ROW WHEN (OLD.waiting AND NOT NEW.waiting) EXECUTE FUNCTION crash()`)
	testkit.Must(t, errOf(first.Answer(t.Context(), "a", call.Call.ID, tool.Text("hold"))))
	first.cut()
	db.Exec(`DROP FUNCTION crash CASCADE`)

	tried := make(chan struct{})
	broken := start(t, at, func(r *rig) {
		tell := sync.OnceFunc(func() { close(tried) })
		r.config.Open = func(context.Context, host.OpenRequest) (*midturn.Session, error) {
			tell()
			return nil, errors.New("a bad deploy")
		}
	})
	testkit.Receive(t, "a try to open it", tried)
	broken.cut()
	testkit.Receive(t, "the run to go on unasked", start(t, at).holding)
}

func TestAStoreThatCannotWorkSaysWhy(t *testing.T) {
	db, _ := replicas(t)
	open := func(url, advertise string) string {
		return fmt.Sprint(errOf(postgres.Open(t.Context(), postgres.Config{URL: url, Advertise: advertise, Logger: quiet})))
	}
	const here = "http://127.0.0.1:1"
	var starts sync.WaitGroup
	for range 4 { // of which one makes the tables
		starts.Go(func() { equal(t, open(db.URL(), here), "<nil>") })
	}
	starts.Wait()
	equal(t, strings.Contains(open("postgres://u:hunter2/x@127.0.0.1:port/db", here), "hunter2"), false)
	contains(t, open("mysql://127.0.0.1/db", here), "write it as postgres://")
	contains(t, open(pgtest.URL(pgtest.FreeAddress(t)), here), "cannot reach the database", "start it")
	contains(t, open(strings.Replace(db.URL(), "/postgres?", "/missing?", 1), here), `"missing" does not exist`, "check the user")
	contains(t, open(db.URL(), "10.0.0.5:7433"), "advertise its own URL")
	contains(t, open(db.URL(), "http://0.0.0.0:7433"), "an address to listen on")
	db.Exec(`UPDATE midturn_version SET current = 700`)
	equal(t, open(db.URL(), here), "<nil>")
	db.Exec(`UPDATE midturn_version SET oldest_reader = 700`)
	contains(t, open(db.URL(), here), "version 700", "upgrade")
}

func TestAFullDatabaseRefusesInputAndKeepsAFinishedResult(t *testing.T) {
	db, at := replicas(t)
	working, finish := make(chan struct{}), make(chan struct{})
	r := start(t, at, func(r *rig) {
		r.session.Tools = []tool.Tool{tool.New("slow", "", func(ctx context.Context, _ struct {
			Order int64 `json:"order"`
		}, _ tool.Call) (tool.Result, error) {
			close(working)
			<-finish
			return tool.Text("the result"), ctx.Err()
		})}
	})
	r.send("a", "use slow", "")
	testkit.Receive(t, "the call", working)
	mend := db.Refuse("disk_full")
	contains(t, r.http("POST /a/inputs", `{"message":"refused","behavior":"steer"}`), "507 ", "disk_full")
	contains(t, r.http("POST ", `{"id":"b"}`), "507 ")
	health := func() int {
		w := httptest.NewRecorder()
		r.Handler().ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/health", nil))
		return w.Code
	}
	equal(t, health(), http.StatusServiceUnavailable)
	close(finish)
	testkit.Eventually(t, "the run to stop", func() bool { return !r.opened.Load().State().Running })

	mend()
	testkit.Eventually(t, "health", func() bool { return health() == http.StatusOK })
	r.cut()
	messages := start(t, at).http("GET /a/messages", "")
	contains(t, messages, "the result")
	equal(t, strings.Contains(messages, "refused") || strings.Contains(messages, "outcome unknown"), false)
}

func TestARunThatIsTakenOverOnAFullDatabaseGoesOnOnceThereIsRoom(t *testing.T) {
	db, at := replicas(t)
	old := start(t, at)
	old.busy("a")
	old.cut()
	mend := db.Refuse("disk_full")
	heir := start(t, at, func(r *rig) { close(r.gate) })
	contains(t, heir.http("GET /a", ""), "200 ", `"running":false`)
	mend()
	testkit.Eventually(t, "the run to go on unasked", func() bool { return heir.list("") == "a:done" })
}
