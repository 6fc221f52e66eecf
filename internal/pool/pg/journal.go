package pg

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"iter"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/pool/notify"
	"github.com/midturn/midturn/journal"
)

// mostUnsent is how many bytes may wait for the database before an append that asks for no sync waits too.
const mostUnsent = 1 << 20

// sessionJournal is a session's records, for the time of one claim.
//
// No position is ever written in two ways. So records are taken back only if the database surely lacks
// them, and a piece that is in doubt is sent again as it was. An append that can do neither ends the claim.
type sessionJournal struct {
	*tree
	id  string
	key int64
	// checkpointed says that the database probably has a checkpoint.
	checkpointed atomic.Bool

	// appending is held through an append or a close, also while that waits.
	appending sync.Mutex

	mu sync.Mutex
	// count is of the records whose appends have succeeded, and stored of those that the database has.
	count, stored int
	// run is what the stored records say of the last run, and their title. Titled says that this claim has stored that.
	run    transcript.Summary
	titled bool
	// readName is the last name among the records that were read, of which there are so many. Named says that this claim has stored it.
	readName []byte
	read     int
	named    bool
	// marker is nil unless notifications are on.
	marker *notify.Marker
	// unstored has the records from stored on, and size their bytes. Those past count belong to the append under way.
	unstored [][]byte
	size     int
	// sending says that a writer has the first of them, and inDoubt how many were in a piece that had no answer.
	sending bool
	inDoubt int
	// refused says that the last piece was not stored.
	refused bool
	// waiter, if not nil, is told once all are stored, or why they are not.
	waiter chan error
	closed bool
}

// piece is records that become one row, with what they change of a listing.
type piece struct {
	at, n int
	data  []byte
	// cwd, meta and tenant are nil unless the piece has the session's first records, and title and name unless they are news.
	cwd, meta, tenant, title, name []byte
}

// add adds a record. The caller adds its line.
func (p *piece) add(record []byte, run *transcript.Summary, sessionID string) {
	switch p.at + p.n {
	case 0:
		if header, err := transcript.ParseHeader(record); err == nil {
			p.cwd = []byte(header.Cwd)
		}
	case 1:
		labels := transcript.LabelsOf(record)
		p.meta = labels.Meta
		p.tenant = append(p.tenant, labels.Owner...) // which leaves it nil for none
	}
	p.n++
	run.AddRun(record, sessionID)
	run.Title.AddRecord(record)
	if name, found := transcript.NameIn(record); found {
		p.name = []byte(name)
	}
}

// Append returns at once unless it is to sync, or the database refuses records. They follow within [sendDelay].
func (j *sessionJournal) Append(ctx context.Context, req journal.AppendRequest) error {
	j.appending.Lock()
	defer j.appending.Unlock()
	j.mu.Lock()
	defer j.mu.Unlock()
	switch err := j.Check(); {
	case err != nil:
		return err
	case j.closed:
		return fs.ErrClosed
	case req.At != j.count:
		return fmt.Errorf("%w (it has %d records, not %d): open it again", journal.ErrStale, j.count, req.At)
	}
	j.unstored = append(j.unstored, req.Records...)
	j.size += sizeOf(req.Records)
	if req.Sync || j.refused || j.size >= mostUnsent {
		return j.flush(ctx)
	}
	j.count += len(req.Records)
	j.offer()
	return nil
}

func sizeOf(records [][]byte) (size int) {
	for _, record := range records {
		size += len(record)
	}
	return size
}

// offer tells the writers of the unstored records. The lock is held.
func (j *sessionJournal) offer() {
	if len(j.unstored) > 0 && !j.sending {
		j.store.queue.add(j, j.waiter != nil)
	}
}

// flush returns once the database has all the records, or has not taken them. It lets go of the lock meanwhile.
func (j *sessionJournal) flush(ctx context.Context) error {
	if len(j.unstored) == 0 {
		return nil
	}
	outcome := make(chan error, 1)
	j.waiter = outcome
	j.offer()
	j.mu.Unlock()
	defer j.mu.Lock()
	select {
	case err := <-outcome:
		return err
	case <-j.ctx.Done():
	case <-ctx.Done():
		j.end(context.Cause(ctx)) // the records may yet be stored
	}
	return j.Check()
}

// take hands a writer the unstored records, if there are any and none are on their way.
func (j *sessionJournal) take(b *batch) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.unstored) == 0 || j.sending || j.Check() != nil {
		return
	}
	records := j.unstored[:cmp.Or(j.inDoubt, len(j.unstored))]
	p := piece{at: j.stored, data: make([]byte, 0, j.size+len(records))}
	if !j.named { // once for each claim, as with the title
		p.name = j.readName
	}
	run := j.run
	for _, record := range records {
		p.add(record, &run, j.id)
		p.data = append(append(p.data, record...), '\n')
	}
	if !j.titled { // once for each claim, since the row may be an older release's
		p.title = append(p.title, run.Title.Text...)
	}
	b.add(j, p, run)
	if j.marker != nil {
		b.marks.add(j.key, j.marker.Find(j.stored, records))
	}
	j.sending = true
}

// taken says that the database has the n records that take handed over, and run what they say.
func (j *sessionJournal) taken(n int, run transcript.Summary) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.sending = false
	j.inDoubt = 0
	j.refused = false
	j.run = run
	j.titled = run.Title.Found
	j.named = true
	j.stored += n
	j.count = max(j.count, j.stored)
	j.unstored = slices.Clone(j.unstored[n:]) // so that the others leave memory
	j.size = sizeOf(j.unstored)
	if len(j.unstored) == 0 {
		j.tell(nil)
	}
	j.offer()
}

// failed says that the database has not confirmed the n records that take handed over.
// The append under way fails, and the records of earlier ones are sent again later.
func (j *sessionJournal) failed(n int, why error, inDoubt bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if inDoubt {
		j.inDoubt = n
	}
	if j.stored+j.inDoubt > j.count {
		j.end(why)
		return
	}
	j.sending = false
	j.refused = true
	j.unstored = slices.Delete(j.unstored, j.count-j.stored, len(j.unstored))
	j.size = sizeOf(j.unstored)
	j.tell(why)
	if len(j.unstored) > 0 {
		j.store.queue.addLater(j)
	}
}

func (j *sessionJournal) tell(outcome error) {
	if j.waiter != nil {
		j.waiter <- outcome
		j.waiter = nil
	}
}

// whole reports whether the database has all the records that it was offered.
func (j *sessionJournal) whole() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return len(j.unstored) == 0 && !j.refused
}

// Close waits for the last records.
func (j *sessionJournal) Close() error {
	j.appending.Lock()
	defer j.appending.Unlock()
	j.mu.Lock()
	defer j.mu.Unlock()
	j.closed = true
	return j.flush(j.ctx)
}

// Read yields what the database has, and then what waits for it.
func (j *sessionJournal) Read(ctx context.Context, _ journal.ReadRequest) iter.Seq2[[]byte, error] {
	return j.readFrom(ctx, 0)
}

// readFrom passes over so many records.
func (j *sessionJournal) readFrom(ctx context.Context, from int) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		j.mu.Lock()
		stored := j.stored
		waiting := slices.Clone(j.unstored[:j.count-j.stored])
		j.mu.Unlock()
		if count := stored + len(waiting); from > count {
			yield(nil, j.lacks(count))
			return
		}
		if !j.readStored(ctx, from, stored, yield) {
			return
		}
		for _, record := range waiting[max(from-stored, 0):] {
			if !yield(record, nil) {
				return
			}
		}
	}
}

// readStored yields the records from one position up to count, and reports whether it got there. It reads in
// pages. That at the start is short, since a host looks at a session's first records before it opens it.
func (j *sessionJournal) readStored(ctx context.Context, at, count int, yield func([]byte, error) bool) bool {
	for at < count {
		size := pageRows
		if at == 0 {
			size = 2
		}
		var rows []row
		err := j.store.ask(ctx, j.lease, collect(`SELECT at, n, data FROM midturn_records
			WHERE key = $1 AND at >= (SELECT max(at) FROM midturn_records WHERE key = $1 AND at <= $2) ORDER BY at LIMIT $3`,
			[]any{j.key, at, size}, &rows, pgx.RowToStructByPos[row]))
		before := at
		for _, r := range rows {
			next := r.At
			for line := range bytes.Lines(r.Data) {
				if next++; next != at+1 || next > min(count, r.At+r.N) {
					continue
				}
				at++
				j.findLabels(line, at)
				if !yield(jsonx.TrimRecord(line), nil) {
					return false
				}
			}
		}
		if at == before {
			yield(nil, cmp.Or(err, j.lacks(at)))
			return false
		}
	}
	return true
}

func (j *sessionJournal) lacks(at int) error {
	return fmt.Errorf("the database lacks record %d of session %s: it was deleted, or must be restored from a backup", at+1, j.id)
}

// findLabels takes the nth stored record. A session reads them all, or their checkpoint, before it appends, so no later input passes for the first.
func (j *sessionJournal) findLabels(record []byte, nth int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.run.Title.AddRecord(record)
	if j.named || nth <= j.read {
		return
	}
	j.read = nth
	if name, found := transcript.NameIn(record); found {
		j.readName = []byte(name)
	}
}

// readLabels returns the title and the name of the stored records, if known. The name is nil once this claim has put it in the session's row.
func (j *sessionJournal) readLabels() (title, name []byte) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.run.Title.Found {
		title = []byte(j.run.Title.Text)
	}
	if !j.named {
		name = j.readName
	}
	return title, name
}

const pageRows = 512

// row is one of midturn_records.
type row struct {
	At, N int
	Data  []byte
}
