package host_test

import (
	"context"
	"testing"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/host"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/tool"
)

// The dump is of a replica of that release, which was shut down in mid-run. Only its lease is left out.
func TestTheDatabaseOfAReleaseOpensWhole(t *testing.T) {
	db, at := replicas(t)
	db.Exec(testkit.ReadFile(t, "../testdata/released/500d30c/database.sql"))
	specs := make(chan host.Spec, 1)
	r := start(t, at, func(r *rig) {
		open := r.config.Open
		r.config.Open = func(ctx context.Context, o host.OpenRequest) (*midturn.Session, error) {
			if o.ID == "done" {
				specs <- o.Spec
			}
			return open(ctx, o)
		}
	})
	testkit.Eventually(t, "the run that was cut off to go on unasked", func() bool { return r.list("") == "cut:off:done done:done waiting:waiting" })
	equal(t, r.answer("cut:off", "task"), "echo Take your time.")

	equal(t, r.answer("done", "task"), "Hello 改.")
	spec := testkit.Receive(t, "the spec", specs)
	equal(t, spec.Dir+" "+spec.Instructions+" "+string(spec.Meta), `/tmp/project Be brief. {"customer":7}`)
	equal(t, spec.MaxTurns, 9)

	calls, err := r.Calls(t.Context(), "waiting")
	testkit.Must(t, err)
	equal(t, len(calls), 1)
	equal(t, calls[0].Call.Name+string(calls[0].Call.Arguments), `refund{"order":7}`)
	testkit.Must(t, errOf(r.Answer(t.Context(), "waiting", calls[0].Call.ID, tool.Text("refunded"))))
	equal(t, r.answer("waiting", "task"), "echo refunded")
	equal(t, r.answer("waiting", "later"), "echo Then write to me.")

	equal(t, r.answer("new", r.send("new", "hello", "").ID), "echo hello")
}
