package pg

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/midturn/midturn/internal/core/transcript"
)

const (
	// writers is how many statements carry records at a time. The records of sessions that come meanwhile share the next.
	writers = 2
	// sendDelay is how long records that nobody waits for may wait for company.
	sendDelay = 5 * time.Millisecond
	// resendPause is about how long records wait that the database has not taken.
	resendPause = 500 * time.Millisecond
	// A statement takes no more sessions once it has this many, or this many bytes.
	batchSessions = 512
	batchBytes    = 8 << 20
)

// queue has the journals with unsent records.
type queue struct {
	// ready holds a value when a writer is to look.
	ready chan struct{}

	mu       sync.Mutex
	journals []*sessionJournal
	timed    bool // a timer will wake a writer
}

func (q *queue) add(j *sessionJournal, urgent bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.journals = append(q.journals, j)
	if urgent {
		q.wake()
	} else if !q.timed {
		q.timed = true
		time.AfterFunc(sendDelay, func() {
			q.mu.Lock()
			defer q.mu.Unlock()
			q.timed = false
			q.wake()
		})
	}
}

// addLater is for a journal whose records were not stored. The pause varies, so that
// one which spoils every statement does not keep the company of the same others.
func (q *queue) addLater(j *sessionJournal) {
	time.AfterFunc(resendPause/2+rand.N(resendPause), func() { q.add(j, false) })
}

func (q *queue) wake() {
	select {
	case q.ready <- struct{}{}:
	default:
	}
}

// next returns the first journal, or nil. If the caller is full, it leaves that to another writer.
func (q *queue) next(full bool) (j *sessionJournal) {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case len(q.journals) == 0:
	case full:
		q.wake()
	default:
		j = q.journals[0]
		q.journals[0] = nil
		q.journals = q.journals[1:]
	}
	return j
}

// batch is the arguments of one call of midturn_append, which schema.go has.
type batch struct {
	journals                 []*sessionJournal
	runs                     []transcript.Summary
	size                     int
	key, epoch               []int64
	at, n                    []int
	data, cwd, meta, failure [][]byte
	tenant, title, name      [][]byte
	running, waiting, asks   []bool
	stopped                  []string
	marks                    marks
}

func (b *batch) add(j *sessionJournal, p piece, run transcript.Summary) {
	b.journals = append(b.journals, j)
	b.size += len(p.data)
	b.runs = append(b.runs, run)
	b.key = append(b.key, j.key)
	b.epoch = append(b.epoch, j.epoch)
	b.at = append(b.at, p.at)
	b.n = append(b.n, p.n)
	b.data = append(b.data, p.data)
	b.cwd = append(b.cwd, p.cwd)
	b.meta = append(b.meta, p.meta)
	b.tenant = append(b.tenant, p.tenant)
	b.title = append(b.title, p.title)
	b.name = append(b.name, p.name)
	b.failure = append(b.failure, []byte(run.Error))
	b.running = append(b.running, run.Running)
	b.waiting = append(b.waiting, run.Waiting)
	b.asks = append(b.asks, run.Asks && !run.Waiting) // a replica that knows no such column ends a wait all the same
	b.stopped = append(b.stopped, asText(run.Stopped))
}

var errFenced = errors.New("another replica has claimed it")

// write sends the journals' records until ctx ends.
func (s *Store) write(ctx context.Context) {
	for {
		select {
		case <-s.queue.ready:
		case <-ctx.Done():
			return
		}
		var b batch
		for j := s.queue.next(false); j != nil; j = s.queue.next(len(b.key) >= batchSessions || b.size >= batchBytes) {
			j.take(&b)
		}
		if len(b.key) > 0 {
			s.send(&b)
		}
	}
}

const appendRecords = `SELECT midturn_append($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15) FROM set_config('lock_timeout', $16, true)`

// send makes the batch's statement, and tells each journal what became of its records.
func (s *Store) send(b *batch) {
	var taken []int64
	l := b.journals[len(b.journals)-1].lease // the newest, should one have ended while the batch was filled
	sql := appendRecords
	args := []any{b.key, b.epoch, b.at, b.n, b.data, b.cwd, b.meta, b.failure, b.running, b.waiting, b.stopped, b.tenant, b.title, b.name, b.asks, fmt.Sprint(s.db.lockTimeout())}
	if len(b.marks.id) > 0 {
		sql = appendAndMark
		args = append(args, b.marks.id, b.marks.key, b.marks.since)
		defer s.outbox.bell.Ring()
	}
	err := s.db.do(l.ctx, scan(sql, args, &taken))
	if err != nil {
		f, known := errors.AsType[*failure](err)
		s.noteFailure(l, err)
		for i, j := range b.journals {
			j.failed(b.n[i], fmt.Errorf("the database did not take the records: %w", err), !known || f.inDoubt)
		}
		return
	}
	for i, j := range b.journals {
		if _, found := slices.BinarySearch(taken, j.key); found {
			j.taken(b.n[i], b.runs[i])
		} else {
			j.end(errFenced)
		}
	}
}
