package journaltest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/midturn/midturn/journal"
)

var checks = []struct {
	name  string
	check func(*subject)
}{
	{"Order", order},
	{"Bytes", exactBytes},
	{"Slices", givenSlices},
	{"Position", position},
	{"RacingAppends", racingAppends},
	{"TwoWriters", twoWriters},
	{"AllOrNone", allOrNone},
	{"EarlyStop", earlyStop},
	{"CancelledRead", cancelledRead},
	{"ReadWhileAppending", readWhileAppending},
	{"Children", children},
}

const (
	synced   = true
	unsynced = false
)

// order has enough records to pass a page of a query, and to show positions that are sorted as text.
func order(s *subject) {
	s.expect("at first")
	s.add(synced)
	for i := range 30 {
		s.add(i%7 == 0, batch(fmt.Sprint(i), i%4)...)
	}
	s.add(synced, batch("many", 1200)...)
	s.add(unsynced, s.want[0], s.want[0])
	s.expectKept("after appends, the last of them without Sync")
	s.add(unsynced, batch("later", 2)...)
	s.reopen() // with no Read before it, which might store them
	s.expect("after an append without Sync and a clean Close")
}

// exactBytes has what a column of JSON or text, or a reader of lines, changes or refuses.
func exactBytes(s *subject) {
	for _, record := range []string{
		`{"z":1,"a":2,"z":3}`,
		`{ "spaces" : [ 1,	2 ] }`,
		`{"nul":"a\u0000b"}`,
		`{"escapes":"\u00e9\/\n\\n\"'","half a pair":"\ud83d"}`,
		"{\"text\":\"é 日本語 🙂 <&> \u2028 %s $1 ?\"}",
		"{\"not UTF-8\":\"\xff\xc3(\"}",
		`{"numbers":[9007199254740993,123456789012345678901234567890,1.0,1e2,-0]}`,
		`{"large":"` + strings.Repeat("0123456789abcdef", 5<<20/16) + `"}`,
	} {
		s.add(synced, []byte(record))
	}
	s.expectKept("after appends")
}

// givenSlices cuts its records from one buffer, so that appending to one of them shows too.
func givenSlices(s *subject) {
	records := batch("given", 4)
	buffer := bytes.Join(records, nil)
	before, given := bytes.Clone(buffer), make([][]byte, 0, len(records))
	for rest := buffer; len(rest) > 0; rest = rest[len(records[0]):] {
		given = append(given, rest[:len(records[0])])
	}
	if err := s.call(func() error { return s.j.Append(context.Background(), journal.AppendRequest{Records: given[:3]}) }); err != nil {
		s.Fatalf("Append: %v", err)
	}
	s.want = slices.Clone(records[:3])
	s.add(synced, batch("next", 2)...)
	s.expectKept("after an append of slices of one buffer")
	if !bytes.Equal(buffer, before) || !slices.EqualFunc(given, records, bytes.Equal) {
		s.Fatalf("the journal wrote to a slice that Append was given: it may keep them, but must not change them or append to them")
	}
}

func position(s *subject) {
	refused := func(at int, sync bool, records [][]byte) {
		what := fmt.Sprintf("an Append of %d records at %d to a journal of %d", len(records), at, len(s.want))
		s.expectStale(what, s.call(try(context.Background(), s.j, at, sync, records)))
		s.abandon()
		s.reopen()
		s.expect("after " + what)
	}
	refused(1, synced, batch("stale", 1))
	s.add(synced, batch("first", 3)...)
	for _, at := range []int{0, 1, 2, 4} {
		refused(at, synced, batch("stale", 3))
		refused(at, unsynced, batch("stale", 1))
		refused(at, synced, nil)
	}
	s.add(synced, batch("last", 1)...)
	s.expectKept("after an append that follows refused ones")
}

func racingAppends(s *subject) {
	for round := range 10 {
		at, gate := len(s.want), make(chan struct{})
		var batches [4][][]byte
		var calls [len(batches)]<-chan outcome
		for i := range batches {
			batches[i] = batch(fmt.Sprint(round, "-", i), 20)
			add := try(context.Background(), s.j, at, synced, batches[i])
			calls[i] = start(func() error {
				<-gate
				return add()
			})
		}
		close(gate)
		var won []int
		for i, call := range calls {
			if err := s.await(call); err != nil {
				s.expectStale("an Append that lost a race", err)
			} else {
				won = append(won, i)
			}
		}
		if len(won) > 1 {
			s.Fatalf("%d appends at position %d succeeded: compare At in one step with the write", len(won), at)
		}
		s.abandon()
		s.reopen()
		got := s.read()
		if len(won) == 0 && len(got) > at { // a loser ended the journal while the winner was on its way
			won = append(won, max(0, slices.IndexFunc(batches[:], func(b [][]byte) bool { return bytes.Equal(b[0], got[at]) })))
		}
		for _, i := range won {
			s.want = append(s.want, batches[i]...)
		}
		s.compare("after appends that raced", got, s.want)
	}
}

func twoWriters(s *subject) {
	for _, newerFirst := range []bool{false, true} {
		s.add(synced, batch(fmt.Sprint("before ", newerFirst), 2)...)
		second := s.open()
		if second == nil {
			s.add(synced, batch("alone", 1)...)
			s.expectKept("after a second writer was refused")
			continue
		}
		s.contend(second, newerFirst)
		s.abandon()
		s.reopen()
		s.expect("after two writers appended at one position")
	}
}

// contend has both writers append at the same position, one after the other, and closes the second.
func (s *subject) contend(second journal.Journal, secondFirst bool) {
	defer func() { _ = s.call(second.Close) }()
	writers := []journal.Journal{s.j, second}
	if secondFirst {
		slices.Reverse(writers)
	}
	at, won := len(s.want), 0
	for i, j := range writers {
		records := batch(fmt.Sprint("writer ", i), 2)
		if err := s.call(try(context.Background(), j, at, synced, records)); err == nil {
			s.want, won = append(s.want, records...), won+1
		} else if !errors.Is(err, journal.ErrLocked) {
			s.expectStale("the Append of a writer that is fenced off", err)
		}
	}
	if won != 1 {
		s.Fatalf("%d of two writers appended at position %d, want one: compare At with what the store holds, not with a count in memory", won, at)
	}
}

// fuse is a context that ends once it has been looked at a number of times, and so in the middle of a call.
type fuse struct {
	context.Context
	cancel context.CancelFunc
	left   atomic.Int64
}

func newFuse(looks int) *fuse {
	f := &fuse{}
	f.Context, f.cancel = context.WithCancel(context.Background())
	f.left.Store(int64(looks))
	return f
}

func (f *fuse) burn() {
	if f.left.Add(-1) < 0 {
		f.cancel()
	}
}

func (f *fuse) Done() <-chan struct{} { f.burn(); return f.Context.Done() }
func (f *fuse) Err() error            { f.burn(); return f.Context.Err() }

// allOrNone makes appends fail in the only way that it can: by ending their contexts.
func allOrNone(s *subject) {
	s.add(synced, batch("first", 2)...)
	for _, looks := range []int{0, 1, 2, 3, 5, 8, 13, 21, 34, 55} {
		ctx, records := newFuse(looks), batch(fmt.Sprint(looks), 40)
		err := s.call(try(ctx, s.j, len(s.want), synced, records))
		ctx.cancel()
		if err != nil {
			s.abandon()
		}
		s.reopen()
		got := s.read()
		// After ErrStale a session appends no more, so that is how a journal says that it cannot know the outcome.
		if err == nil || errors.Is(err, journal.ErrStale) && len(got) > len(s.want) {
			s.want = append(s.want, records...)
		}
		s.compare(fmt.Sprintf("after an Append whose context ended, and which returned %v", err), got, s.want)
	}
}

// earlyStop stops often, to use up the connections of a journal that leaks one each time.
func earlyStop(s *subject) {
	s.add(synced, batch("first", 5)...)
	for i := range 120 {
		var got [][]byte
		n := i%len(s.want) + 1
		err := s.call(func() (err error) {
			s.j.Read(context.Background(), journal.ReadRequest{})(func(record []byte, e error) bool {
				got, err = append(got, bytes.Clone(record)), errors.Join(err, e)
				return len(got) < n && e == nil
			})
			return err
		})
		if err != nil {
			s.Fatalf("Read: %v", err)
		}
		s.compare(fmt.Sprintf("in a Read that was told to stop after %d", n), got, s.want[:n])
	}
	s.add(synced, batch("next", 1)...)
	s.expectKept("after reads that stopped early")
}

// cancelledRead is for a Read that hides its error, so that a session seems shorter than it is.
func cancelledRead(s *subject) {
	s.add(synced, batch("first", 1200)...)
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	for range 2 { // in the middle, and then from the start
		var got [][]byte
		if s.call(collect(ctx, s.j, &got, cancel)) == nil {
			s.compare("in a Read whose context ended, and which yielded no error", got, s.want)
		}
	}
}

// grace is how long a Read waits for an append, which a journal may hold back until the Read is over.
const grace = 200 * time.Millisecond

func readWhileAppending(s *subject) {
	const size, rounds = 10, 20
	s.add(synced, batch("first", size)...)
	for round := range rounds {
		var got [][]byte
		at, records := len(s.want), batch(fmt.Sprint(round), size)
		add, begun, added := try(context.Background(), s.j, at, round%2 == 0, records), make(chan struct{}), make(chan struct{})
		// At first the append falls within the Read. Later the two race.
		within := round < 2
		appending := start(func() error {
			defer close(added)
			if within {
				<-begun
			}
			return add()
		})
		begin := sync.OnceFunc(func() { close(begun) })
		readErr := s.call(collect(context.Background(), s.j, &got, func() {
			if within && len(got) == 0 {
				begin()
				select {
				case <-added:
				case <-time.After(grace):
				}
			}
		}))
		begin()
		if err := errors.Join(readErr, s.await(appending)); err != nil {
			s.Fatalf("a Read and an Append at the same time: %v", err)
		}
		s.want = append(s.want, records...)
		if len(got) > at {
			at = len(s.want)
		}
		s.compare("in a Read during an Append, which must show all of that or none", got, s.want[:at])
	}
	s.expectKept("after reads during appends")
}
