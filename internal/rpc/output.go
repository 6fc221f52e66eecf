package rpc

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"iter"
	"sync"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/app"
	"github.com/midturn/midturn/internal/jsonx"
	"github.com/midturn/midturn/internal/wire"
)

// output writes events as they come, and each response behind the events that
// its command caused.
type output struct {
	stop func(error) // ends the server

	mu       sync.Mutex
	moved    sync.Cond // written or relaying has changed
	w        *bufio.Writer
	session  *app.Session
	written  uint64 // the number of the session's last event written
	relaying bool
	err      error
}

func newOutput(w io.Writer, stop func(error)) *output {
	o := &output{stop: stop, w: bufio.NewWriterSize(w, 32<<10)}
	o.moved.L = &o.mu
	return o
}

// follow relays the events of the app's session, if that has changed, after the last of the one before.
func (o *output) follow(a *app.App) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.relaying && o.session != a.Session() {
		o.moved.Wait()
	}
	if s := a.Session(); o.session != s {
		snapshot, events := s.Watch(context.Background())
		o.session, o.written, o.relaying = s, snapshot.State.Seq, true
		go o.relay(s, events)
	}
}

func (o *output) relay(s *app.Session, events iter.Seq2[midturn.Event, error]) {
	var failure error
	for event, err := range events {
		if err != nil {
			failure = fmt.Errorf("the client has stopped reading standard output, so events would be lost: %w", err)
			break
		}
		last := event.Seq() == s.State().Seq
		o.mu.Lock()
		if record := wire.AppendEvent(o.w.AvailableBuffer(), event); len(record) > 0 {
			o.write(record)
		}
		if last { // one write for all that is ready
			o.fail(o.w.Flush())
		}
		o.written = event.Seq()
		o.moved.Broadcast()
		o.mu.Unlock()
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.fail(failure)
	o.relaying = false
	o.moved.Broadcast()
}

func (o *output) respond(response wire.Response) {
	record, err := jsonx.Marshal(response)
	o.mu.Lock()
	defer o.mu.Unlock()
	o.fail(err)
	for s, caused := o.session, o.session.State().Seq; o.relaying && o.session == s && o.written < caused; {
		o.moved.Wait()
	}
	o.write(record)
	o.fail(o.w.Flush())
}

func (o *output) write(record []byte) {
	_, err := o.w.Write(append(record, '\n'))
	o.fail(err)
}

func (o *output) fail(err error) {
	if err != nil && o.err == nil {
		o.err = err
		o.stop(err)
	}
}

// finish waits for the last events of a closed session.
func (o *output) finish() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.relaying {
		o.moved.Wait()
	}
	o.fail(o.w.Flush())
	return o.err
}
