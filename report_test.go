package midturn_test

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"testing/synctest"

	"github.com/midturn/midturn"
)

// gatedLog is a handler that writes a line only once it is taken.
type gatedLog struct {
	slog.Handler
	lines chan string
}

func (gatedLog) Enabled(context.Context, slog.Level) bool { return true }

func (l gatedLog) Handle(_ context.Context, record slog.Record) error {
	l.lines <- record.Message
	return nil
}

func TestCloseWaitsForTheLogButNotForEver(t *testing.T) {
	for _, hangs := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			log := gatedLog{lines: make(chan string)}
			r := newRig(t, midturn.Config{Logger: slog.New(log)})
			r.send("task", "")
			r.fail(errors.New("no"))
			closed := make(chan error, 1)
			go func() { closed <- r.Close() }()
			synctest.Wait()
			wantEqual(t, "Close has returned ahead of the line", len(closed), 0)
			if hangs {
				check(t, <-closed)
			}
			wantEqual(t, "the line", <-log.lines, "the run failed")
		})
	}
}
