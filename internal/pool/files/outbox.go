package files

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io/fs"
	"iter"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/midturn/midturn/internal/base/child"
	"github.com/midturn/midturn/internal/base/durable"
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/pool/notify"
)

// outboxFolder, in the store's, has a file for each mark, named by its id. Its last whole line counts.
const outboxFolder = "notifications"

// outbox is a [notify.Outbox]. It reads its folder once, since no other process has that.
type outbox struct {
	store *Store
	rule  notify.Rule
	dir   string
	bell  notify.Bell

	mu sync.Mutex
	// fresh and retries are due, the oldest first. One that is put off is in a timer.
	fresh, retries []notify.Pending
}

// outboxLine is how a mark stands.
type outboxLine struct {
	notify.Pending
	Due time.Time `json:"due,omitzero"`
}

// Outbox has each later claim mark what the rule says, until the store is closed.
func (s *Store) Outbox(rule notify.Rule) (notify.Outbox, error) {
	o := &outbox{store: s, rule: rule, dir: filepath.Join(s.dir, outboxFolder), bell: notify.NewBell()}
	if err := o.load(); err != nil {
		return nil, cannotKeep(err)
	}
	s.outbox.Store(o)
	return o, nil
}

func (o *outbox) load() error {
	if err := os.MkdirAll(o.dir, 0o700); err != nil {
		return err
	}
	durable.SyncFolder(o.store.dir)
	files, err := os.ReadDir(o.dir)
	for _, file := range files {
		if strings.HasPrefix(file.Name(), notify.IDPrefix) {
			err = errors.Join(err, o.loadMark(file.Name()))
		}
	}
	return err
}

func (o *outbox) loadMark(id string) error {
	data, err := os.ReadFile(o.path(id))
	if err != nil {
		return err
	}
	var last outboxLine
	for text := range bytes.Lines(data) {
		if line := (outboxLine{}); jsonx.Unmarshal(text, &line) == nil {
			last = line
		}
	}
	if last.ID != id { // a crash tore the mark, so its entry never followed
		return os.Remove(o.path(id))
	}
	if o.store.checkOwner(child.Root(last.SessionID)) == nil { // else it is for another server to send
		o.queueAfter(last.Pending, min(time.Until(last.Due), notify.LongestPause))
	}
	return nil
}

func (o *outbox) path(id string) string { return filepath.Join(o.dir, id) }

// add makes a mark safe from a power cut. It is not due until it is queued, or loaded.
func (o *outbox) add(mark notify.Mark) error {
	err := o.write(outboxLine{Pending: notify.Pending{Mark: mark}}, true)
	durable.SyncFolder(o.dir)
	return err
}

// write begins with a line end, which parts its line from one that was torn.
func (o *outbox) write(line outboxLine, sync bool) error {
	data, err := jsonx.Marshal(line)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(o.path(line.ID), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if _, err = file.Write(append([]byte("\n"), data...)); err == nil && sync {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

func (o *outbox) queue(p notify.Pending) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if p.Tries == 0 {
		o.fresh = append(o.fresh, p)
	} else {
		o.retries = append(o.retries, p)
	}
	o.bell.Ring()
}

func (o *outbox) queueAfter(p notify.Pending, pause time.Duration) {
	if pause <= 0 {
		o.queue(p)
		return
	}
	time.AfterFunc(pause, func() { o.queue(p) })
}

func (o *outbox) Ready() <-chan struct{} { return o.bell }

// Take returns its marks also if it fails: a full disk must not keep anyone from hearing of an ask.
func (o *outbox) Take(_ context.Context, fresh, retries int) (due []notify.Pending, err error) {
	o.mu.Lock()
	fresh = min(fresh, len(o.fresh))
	retries = min(retries, len(o.retries))
	due = append(append(due, o.fresh[:fresh]...), o.retries[:retries]...)
	o.fresh = o.fresh[fresh:]
	o.retries = o.retries[retries:]
	o.mu.Unlock()
	for i := range due {
		due[i].Tries++
		err = errors.Join(err, o.write(outboxLine{Pending: due[i]}, false))
	}
	return due, err
}

func (o *outbox) PutOff(_ context.Context, p notify.Pending, pause time.Duration) error {
	defer o.queueAfter(p, pause)
	return o.write(outboxLine{p, time.Now().Add(pause)}, false)
}

func (o *outbox) Remove(_ context.Context, p notify.Pending) error { return os.Remove(o.path(p.ID)) }

// Records takes no lock, so its last line may be cut short.
func (o *outbox) Records(ctx context.Context, sessionID string, from int) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		file, err := os.Open(o.store.Path(sessionID))
		if err != nil {
			if !errors.Is(err, fs.ErrNotExist) {
				yield(nil, err)
			}
			return
		}
		defer file.Close()
		lines := bufio.NewScanner(file)
		lines.Buffer(make([]byte, 16<<10), math.MaxInt)
		for at := 0; ctx.Err() == nil && lines.Scan(); at++ {
			if at >= from && !yield(jsonx.TrimRecord(lines.Bytes()), nil) {
				return
			}
		}
		if err := errors.Join(lines.Err(), context.Cause(ctx)); err != nil {
			yield(nil, err)
		}
	}
}
