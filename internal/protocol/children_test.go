package protocol_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/internal/protocol"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/journal"
	"github.com/midturn/midturn/llm/llmtest"
	"github.com/midturn/midturn/tool"
)

// disk is a journal that can be full, whatever its one child's is.
type disk struct {
	journal.Memory
	full  atomic.Bool
	child *disk
}

func (d *disk) Append(ctx context.Context, req journal.AppendRequest) error {
	if d.full.Load() {
		return errors.New("no space")
	}
	return d.Memory.Append(ctx, req)
}

func (d *disk) Child(context.Context, string) (journal.Journal, error) { return d.child, nil }

// family is a session whose one child is in the middle of a reply.
type family struct {
	protocol.Session
	disk    *disk
	childID string
}

func withFamily(t *testing.T, test func(*testing.T, family)) {
	synctest.Test(t, func(t *testing.T) {
		d := &disk{child: &disk{}}
		model := llmtest.Script(llmtest.Use("agent", `{"description":"helper","prompt":"help"}`), llmtest.Reply{Text: "so far", Until: make(chan struct{})})
		s, err := midturn.Open(t.Context(), midturn.Config{Model: model, Journal: d, Tools: []tool.Tool{midturn.Delegate("agent", "", midturn.Config{})}})
		testkit.Must(t, err)
		_, err = s.Send(t.Context(), midturn.Input{Text: "task"})
		testkit.Must(t, err)
		synctest.Wait()
		defer func() {
			d.full.Store(false)
			d.child.full.Store(false)
			testkit.Must(t, s.Close())
		}()
		test(t, family{protocol.NewSession(s, protocol.Commands), d, s.Children()[0].SessionID})
	})
}

func (f family) do(c wire.Command) error {
	_, err := f.Do(context.Background(), protocol.Request{Command: &c, Via: protocol.Stdio})
	return err
}

func TestAStopThatFailsInPartSaysWhatItHandedBack(t *testing.T) {
	withFamily(t, func(t *testing.T, f family) {
		testkit.Must(t, f.do(wire.Command{Type: "steer", Message: new("stays")}))
		testkit.Must(t, f.do(wire.Command{Type: "steer", Message: new("leaves"), SessionID: &f.childID}))
		f.disk.full.Store(true)
		err := f.do(wire.Command{Type: "abort", ClearQueue: true})
		if !errors.Is(err, midturn.ErrStorage) || !strings.Contains(err.Error(), f.childID+`: "leaves"`) {
			t.Errorf("the error is %v", err)
		}
		if left := private.Of(f).TreeQueue(); len(left) != 1 || left[0].Text != "stays" {
			t.Errorf("the tree holds %+v", left)
		}
	})
}

func TestATreeIsNotSafeToCloseWhileAChildIsUnsaved(t *testing.T) {
	withFamily(t, func(t *testing.T, f family) {
		f.disk.child.full.Store(true)
		testkit.Must(t, f.Abort(t.Context()))
		if err := private.Of(f).CheckClose(t.Context()); !errors.Is(err, midturn.ErrStorage) {
			t.Errorf("the error is %v", err)
		}
		f.disk.child.full.Store(false)
		testkit.Must(t, private.Of(f).CheckClose(t.Context()))
	})
}

func TestAChildsClientComesBackWithoutASnapshot(t *testing.T) {
	withFamily(t, func(t *testing.T, f family) {
		var ids []string
		caughtUp := errors.New("caught up")
		client := protocol.Client{Flush: func(bool) error { return caughtUp }, Send: func(id string, _ wire.Record) error {
			ids = append(ids, id)
			return nil
		}}
		for range 2 {
			if err := protocol.Local(f.Reach).Stream(t.Context(), f.childID, client); !errors.Is(err, caughtUp) || len(ids) != 1 {
				t.Fatalf("it got %q, and %v", ids, err)
			}
			client.After = ids[0]
		}
	})
}
