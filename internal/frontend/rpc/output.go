package rpc

import (
	"fmt"
	"io"
	"sync"

	"github.com/midturn/midturn/internal/app"
	"github.com/midturn/midturn/internal/wire"
)

// How many bytes may wait for a client that is not reading. Events wait early,
// in the session, where deltas merge. Responses wait late, since that holds up
// the commands behind them, and one of those may be an abort.
const (
	eventBacklog    = 64 << 10
	responseBacklog = 64 << 20
)

// output writes events as they come, and each response behind the events that
// its command caused.
type output struct {
	stop func(error) // ends the server

	mu      sync.Mutex
	moved   sync.Cond // something below has changed
	backlog []byte
	ended   bool // nothing more will join the backlog
	drained bool
	err     error

	current *app.Session
	sources map[string]*source // by session id, until the last event of each
}

func newOutput(w io.Writer, stop func(error)) *output {
	o := &output{stop: stop, sources: map[string]*source{}}
	o.moved.L = &o.mu
	go o.drain(w)
	return o
}

// await waits, with the lock, until ready is true or the output has failed.
func (o *output) await(ready func() bool) {
	for o.err == nil && !ready() {
		o.moved.Wait()
	}
}

// drain writes all that is ready with one call, and without the lock.
func (o *output) drain(w io.Writer) {
	o.mu.Lock()
	defer o.mu.Unlock()
	var batch []byte
	for {
		o.await(func() bool { return len(o.backlog) > 0 || o.ended })
		if o.err != nil || len(o.backlog) == 0 {
			o.drained = true
			o.moved.Broadcast()
			return
		}
		if cap(batch) > 4*eventBacklog {
			batch = nil
		}
		batch, o.backlog = o.backlog, batch[:0]
		o.moved.Broadcast()
		o.mu.Unlock()
		_, err := w.Write(batch)
		o.mu.Lock()
		o.fail(err)
	}
}

// emit writes a command's own event. A client that reads slowly slows that command.
func (o *output) emit(record []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.await(func() bool { return len(o.backlog) < eventBacklog })
	o.add(append(o.backlog, record...))
}

func (o *output) respond(response wire.Response) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.await(func() bool { return len(o.backlog) < responseBacklog })
	o.catchUp(o.allSources()...)
	o.add(wire.AppendResponse(o.backlog, response))
}

// add takes the backlog with one more record, or with none.
func (o *output) add(backlog []byte) {
	if len(backlog) > len(o.backlog) && o.err == nil {
		o.backlog = append(backlog, '\n')
	}
	o.moved.Broadcast()
}

func (o *output) fail(err error) {
	if err != nil && o.err == nil {
		o.err = err
		o.stop(err)
		o.moved.Broadcast()
	}
}

// abandon gives up on the client, so that nothing waits for it any more.
func (o *output) abandon(err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.fail(err)
}

func (o *output) fellBehind(err error) {
	o.abandon(fmt.Errorf("the client has stopped reading standard output, so events would be lost: %w", err))
}

// finish waits until the last events of a closed session are written.
func (o *output) finish() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.await(func() bool { return len(o.sources) == 0 })
	o.ended = true
	o.moved.Broadcast()
	o.await(func() bool { return o.drained })
	return o.err
}
