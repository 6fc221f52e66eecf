package midturn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"github.com/midturn/midturn/internal/core/inbox"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/core/turn"
	"github.com/midturn/midturn/internal/provider/memo"
	"github.com/midturn/midturn/journal"
	"github.com/midturn/midturn/llm"
)

// Session is one conversation with an agent, and the inputs that wait to join it.
type Session struct {
	// These never change.
	door
	ctx        context.Context // Open's values, without its deadline
	system     string
	header     *transcript.Header
	dir        string
	journal    journal.Journal // only to read: the log appends
	extensions extensions
	saveMode   func(Queue, Mode) error
	logger     *slog.Logger
	close      func() error
	saving     sync.Mutex // keeps the mode setters' calls of saveMode in their order

	// mu guards the rest. Unexported methods expect it to be held, unless they say otherwise.
	mu sync.Mutex

	// What the journal holds. Only apply changes it.
	log          *transcript.Log
	conversation *transcript.Conversation
	inputs       ledger
	summary      transcript.Summary
	lastErr      error // the error itself, of which the summary has only the text

	model      llm.Model
	info       llm.Info
	thinking   llm.Thinking
	retry      Retry
	compaction Compaction

	active   *run       // nil when idle
	arriving []*arrival // inputs on their way in
	closed   bool
	changed  chan struct{} // see nextChange

	seq      uint64
	watchers []*watcher
	ended    bool // no more events will come
}

// Open begins a session, or goes on with the one in [Config.Journal]. A session
// that was cut off opens idle, with its queues held, and its unfinished calls
// answered with "outcome unknown". Runs see the values of ctx, but outlive it.
func Open(ctx context.Context, cfg Config) (*Session, error) {
	s, err := load(ctx, cfg)
	if err != nil {
		if cfg.Journal != nil {
			err = errors.Join(err, cfg.Journal.Close())
		}
		return nil, err
	}
	for _, ext := range s.extensions.list {
		if ext.Start == nil {
			continue
		}
		if err := turn.Guard("it", func() error { return ext.Start(ctx, s) }); err != nil {
			return nil, errors.Join(fmt.Errorf("extension %s did not start: %w", ext.Name, err), s.Close())
		}
	}
	return s, nil
}

func load(ctx context.Context, cfg Config) (*Session, error) {
	extensions, err := newExtensions(cfg)
	if err = cmp.Or(err, cfg.check()); err != nil {
		return nil, err
	}
	file := &transcript.File{}
	if cfg.Journal != nil {
		if file, err = transcript.Read(cfg.Journal.Read(ctx, journal.ReadRequest{}), false); err != nil {
			if path := pathOf(cfg.Journal); path != "" {
				err = fmt.Errorf("%s: %w", path, err)
			}
			return nil, err
		}
	}
	s := &Session{
		ctx: memo.With(context.WithoutCancel(ctx), &memo.Slot{}), system: cfg.System, dir: cfg.Dir, journal: cfg.Journal, extensions: extensions,
		saveMode: cfg.Settings.SaveMode, logger: cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler)),
		conversation: transcript.Fold(file.Leaf()), inputs: newLedger(cfg.Limits),
		retry: cfg.Retry.withDefaults(), compaction: cfg.Compaction.withDefaults(),
	}
	s.header = cmp.Or(file.Header, transcript.NewHeader(cmp.Or(cfg.ID, transcript.NewID()), cfg.Dir))
	s.log = transcript.NewLog(cfg.Journal, file, s.header)
	s.door, s.close = private.NewDoor(internals{s}), sync.OnceValue(s.shutDown)

	s.inputs.setMode(inbox.Steering, cfg.Settings.SteeringMode)
	s.inputs.setMode(inbox.FollowUps, cfg.Settings.FollowUpMode)
	for _, e := range file.Entries {
		s.fold(e)
	}
	s.inputs.setMode(inbox.Steering, cfg.SteeringMode)
	s.inputs.setMode(inbox.FollowUps, cfg.FollowUpMode)
	s.thinking = cmp.Or(cfg.Thinking, s.summary.Thinking, cfg.Settings.Thinking)

	s.model = cfg.Model
	if s.model == nil {
		if s.model, err = cfg.FindModel(ctx, s.summary.Model.Provider, s.summary.Model.ID); err != nil {
			return nil, err
		}
	}
	s.info = s.model.Info()
	s.recover()
	return s, nil
}

func (cfg Config) check() error {
	if cfg.Model == nil && cfg.FindModel == nil {
		return refuse(ErrInvalid, "Config.Model is nil: give the session a model")
	}
	for _, mode := range []Mode{cfg.SteeringMode, cfg.FollowUpMode, cfg.Settings.SteeringMode, cfg.Settings.FollowUpMode} {
		if err := cmp.Or(mode, OneAtATime).check(); err != nil {
			return err
		}
	}
	return cmp.Or(checkThinking(cfg.Thinking), checkThinking(cfg.Settings.Thinking))
}

// recover finishes the record of a run that was cut off.
func (s *Session) recover() {
	var repairs []transcript.Body
	for _, call := range s.conversation.OpenCalls() {
		repairs = append(repairs, &transcript.Message{Message: transcript.UnknownOutcome(call)})
	}
	if s.summary.Running {
		repairs = append(repairs, &transcript.Op{Kind: transcript.OpStop, Reason: string(Crashed)})
	}
	s.report("recording a crash", s.keep(unsynced, repairs...))
}

// Shutdown closes the session gently. It refuses new input, and lets the turn
// under way finish until ctx ends. Then it calls [Session.Close].
func (s *Session) Shutdown(ctx context.Context) error {
	s.mu.Lock()
	if s.calledByRun(ctx) {
		s.mu.Unlock()
		return ErrDeadlock
	}
	s.refuseChanges()
	s.pause(Closed)
	cutShort := s.awaitRun(ctx)
	s.mu.Unlock()
	return errors.Join(cutShort, s.Close())
}

// Close cancels the run, waits for it, and closes the extensions and the journal.
// The queues stay held in the journal, and can still be read. Watchers get the
// events that came before, and Close waits for listeners as unsubscribing does.
func (s *Session) Close() error {
	err := s.close()
	s.mu.Lock()
	watchers := slices.Clone(s.watchers)
	s.mu.Unlock()
	for _, w := range watchers {
		w.awaitListener()
	}
	return err
}

// shutDown is called once, without the lock.
func (s *Session) shutDown() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refuseChanges()
	s.cancel(Closed)
	errs := []error{s.awaitRun(s.ctx)}
	// Nothing can change meanwhile: the run has ended, and changes are refused.
	s.unlocked(func() {
		for _, ext := range slices.Backward(s.extensions.list) {
			if ext.Close != nil {
				errs = append(errs, turn.Guard("closing extension "+ext.Name, ext.Close))
			}
		}
	})
	errs = append(errs, s.keep(synced), s.log.Close())
	s.ended = true
	for _, w := range s.watchers {
		w.end()
	}
	return errors.Join(errs...)
}

func (s *Session) refuseChanges() {
	s.closed = true
	for _, a := range s.arriving {
		a.cancel(ErrClosed)
	}
}

// unlocked runs f without the lock.
func (s *Session) unlocked(f func()) {
	s.mu.Unlock()
	defer s.mu.Lock()
	f()
}

// await waits for done without the lock, so anything may have changed when it returns.
func (s *Session) await(ctx context.Context, done <-chan struct{}) (err error) {
	s.unlocked(func() {
		select {
		case <-done:
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
	})
	return err
}

// nextChange is closed at the next entry, or when the session next goes idle.
func (s *Session) nextChange() <-chan struct{} {
	if s.changed == nil {
		s.changed = make(chan struct{})
	}
	return s.changed
}

func (s *Session) signalChange() {
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
}

// report logs a failure that no caller is waiting for, apart from the lock.
func (s *Session) report(doing string, err error) {
	if err != nil {
		go s.logger.Error(doing, "session", s.header.ID, "error", err)
	}
}
