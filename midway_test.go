package midturn_test

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/journal"
)

// These tests put something between two steps that usually follow each other at once.

// crashBefore goes on from the records that came before the first with this mark.
func (r *rig) crashBefore(mark string) {
	left := r.disk.copy(false)
	left.records = left.records[:slices.IndexFunc(left.records, func(record []byte) bool { return bytes.Contains(record, []byte(mark)) })]
	_ = r.Close() // whatever it still writes, nobody reads
	r.disk = left
	clear(r.ran)
	r.open()
	synctest.Wait()
}

// jobAsks leaves a run with nothing but a job that waits for approval, and a reply to give.
func (r *rig) jobAsks(makeJob func(context.Context, string) ([]midturn.RunningCall, error)) {
	r.send("task", "")
	r.call("work", "ask1")
	must(makeJob(ctx, "ask1"))
	r.sleep(time.Minute)
}

func TestAnAllowedCallStartsWhenItsRunWaitsAgain(t *testing.T) {
	inBubble(t, midturn.Config{}, func(t *testing.T, r *rig) {
		r.send("task", "")
		r.call("work", "ask1", "ask2")
		must(r.Allow(ctx, "ask1"))
		r.crashBefore(`"op":"begin"`)
		wantEqual(t, "waiting beside the call", r.State().Waiting, false)
		r.finishCalls("ask1")
		wantEqual(t, "waiting after it", r.State().Waiting, true)
	})
}

func TestAnAllowedJobWaitsForARunAfterACrash(t *testing.T) {
	inBubble(t, midturn.Config{}, func(t *testing.T, r *rig) {
		r.jobAsks(r.Background)
		r.reply("waiting")
		must(r.Allow(ctx, "ask1"))
		r.crashBefore(`"op":"begin"`)
		must(r.Steer(ctx, midturn.Input{Text: "wait, do not"}))
		synctest.Wait()
		wantEqual(t, "ran after a held steer", r.ran["ask1"], false)
		testkit.Must(t, r.Resume(ctx))
		synctest.Wait()
		wantEqual(t, "ran after a resume", r.ran["ask1"], true)
	})
}

func TestOpenGivesUpOnAStoreThatHangsUnderAJob(t *testing.T) {
	inBubble(t, midturn.Config{}, func(t *testing.T, r *rig) {
		r.send("task", "")
		r.call("work", "a")
		must(r.Background(ctx, "a"))
		left := r.disk.copy(false)
		answer := left.hang()
		brief, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		if _, err := midturn.Open(brief, midturn.Config{Model: r, Journal: left}); !errors.Is(err, midturn.ErrOutcomeUnknown) {
			t.Errorf("Open: %v", err)
		}
		answer()
	})
}

func TestAFenceAtTheLastEntryOfAChangeEndsTheRun(t *testing.T) {
	inBubble(t, midturn.Config{}, func(t *testing.T, r *rig) {
		r.jobAsks(r.Background)
		answer := r.disk.hang()
		r.reply("waiting")
		r.disk.failOnce(func() error { return journal.ErrStale }) // at the entry that says so
		answer()
		wantEqual(t, "stopped", r.State().Stopped, midturn.Failed)
	})
}

func TestNowWaitsLikeASteerIfItsJobsCannotBeStored(t *testing.T) {
	inBubble(t, midturn.Config{}, func(t *testing.T, r *rig) {
		r.send("task", "")
		r.call("work", "a")
		r.send("first", midturn.AsNow)
		r.disk.failOnce(func() error { return errDiskFull })
		r.sleep(time.Minute)
		wantEqual(t, "queued", r.State().Queued, 1)
		r.send("second", midturn.AsNow)
		r.sleep(time.Second)
		wantEqual(t, "queued after another", r.State().Queued, 0)
	})
}

func TestCloseWaitsForACallThatIsJustStarting(t *testing.T) {
	inBubble(t, midturn.Config{}, func(t *testing.T, r *rig) {
		r.jobAsks(r.Detach)
		r.reply("done")
		stored := make(chan struct{})
		answer := r.disk.hang()
		go r.Allow(ctx, "ask1") //nolint:errcheck // the journal shows how it ended
		synctest.Wait()
		r.disk.failOnce(func() error { // the entry that begins the call
			<-stored
			return errDiskFull
		})
		answer()
		go r.Close()
		synctest.Wait()
		close(stored)
		r.sleep(time.Minute)
		wantEqual(t, "its outcome is stored", r.disk.hasSynced(`"op":"result"`), true)
	})
}

func TestShutdownLetsARunThatIsJustStartingHaveItsTurn(t *testing.T) {
	inBubble(t, midturn.Config{}, func(t *testing.T, r *rig) {
		answer := r.disk.hang()
		go r.Send(ctx, midturn.Input{Text: "task"}) //nolint:errcheck // the state shows how it ended
		synctest.Wait()
		go r.Shutdown(ctx) //nolint:errcheck // the same
		synctest.Wait()
		answer()
		r.reply("done")
		wantEqual(t, "stopped", r.State().Stopped, midturn.Done)
	})
}
