package midturn

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"

	"github.com/midturn/midturn/internal/base/panics"
	"github.com/midturn/midturn/internal/core/inbox"
	"github.com/midturn/midturn/internal/core/live"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/internal/core/state"
	"github.com/midturn/midturn/internal/core/store"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/provider/memo"
)

// Open begins a session, or goes on with the one in [Config.Journal]. A session
// that was cut off opens idle, with its queues held. Its calls that had ended
// keep their results, and the others get "outcome unknown". But one that was
// waiting for an answer opens waiting again, and sub-agents go on when it does. Runs see the values of ctx, but outlive it.
func Open(ctx context.Context, cfg Config) (*Session, error) {
	s, err := restored(ctx, cfg, nil)
	if err != nil {
		return nil, err
	}
	if err := s.start(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// restored returns a session as its journal leaves it, with its unfinished children. A ward makes it a child itself.
func restored(ctx context.Context, cfg Config, wd *ward) (*Session, error) {
	s, err := load(ctx, cfg, wd)
	if err != nil {
		if cfg.Journal != nil {
			err = errors.Join(err, cfg.Journal.Close())
		}
		return nil, err
	}
	s.children.reopen(ctx)
	if _, err := store.Do(ctx, s.store, func(w store.Writer) (none struct{}, _ error) {
		s.runner.restore(w)
		return none, nil
	}); err != nil {
		go s.end() //nolint:errcheck // the store hangs, and the caller's time is up
		return nil, err
	}
	return s, nil
}

// start starts the extensions, and then whatever was only waiting for a process.
func (s *Session) start(ctx context.Context) error {
	if err := s.hooks.start(ctx); err != nil {
		return err
	}
	if err := s.children.start(ctx); err != nil {
		return err
	}
	s.store.Lock()
	defer s.store.Unlock()
	s.children.following = true
	if s.runner.Phase.Running() && !s.runner.waitingLocked() { // a call was allowed, and had yet to start
		s.runner.Restored = false
		s.store.WakeLocked()
	} else if len(s.children.wards) > 0 {
		s.store.WakeLocked()
	}
	return nil
}

func load(ctx context.Context, cfg Config, wd *ward) (*Session, error) {
	p := &parts{ward: wd, limits: cfg.Limits}
	if cfg.Limits.Budget > 0 {
		p.asideTurn = make(chan struct{}, 1)
	}
	s := &Session{parts: p, dir: cfg.Dir, saveMode: cfg.Settings.SaveMode}
	levels := p.root().limits.depth() - p.depth()
	if err := cmp.Or(cfg.check(), cfg.checkDelegates(levels)); err != nil {
		return nil, err
	}
	loaded, err := store.Load(ctx, cfg.Journal)
	if err != nil {
		return nil, err
	}
	p.children = &children{parts: p, parent: s, journals: childJournals(loaded.Journal), byID: map[*state.Child]*ward{}}
	if p.hooks, err = newHooks(s, cfg, levels > 0 && p.children.journals != nil); err != nil {
		return nil, err
	}
	header := cmp.Or(loaded.Header, transcript.NewHeader(cmp.Or(cfg.ID, transcript.NewID()), cfg.Dir))
	p.state = loaded.State
	p.state.ID = header.ID
	p.observers.SessionID = header.ID
	p.state.Conversation.Declared = p.hooks.declares
	cfg.fit(&p.state)
	p.queues.watchers = &p.watchers
	p.queues.relist(&p.state.Inputs, "")

	p.reports.Log = panics.Log{Logger: cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler)), Session: header.ID}
	if s.requests, err = newRequester(ctx, p, cfg); err != nil {
		return nil, err
	}
	s.runner = &runner{parts: p, requests: s.requests, narrator: narrator{watchers: &p.watchers}}
	s.arrivals = &arrivals{parts: p}
	s.connect(ctx, loaded, header)
	s.calls = live.New(p.ctx, p.store, &p.hooks, callEvents{p}, p.children, &p.observers)
	s.runner.calls = s.calls
	if cfg.JobTool {
		p.hooks.job = s.calls.JobTool()
	}
	s.hidden = private.New(internals{s, p.store, &p.observers})
	s.close = sync.OnceValue(s.shutDown)
	return s, nil
}

// connect gives the session its contexts and its store. A child's follow from its parent's.
func (s *Session) connect(ctx context.Context, loaded *store.Loaded, header *transcript.Header) {
	var parentStore *store.Store
	if parent := s.Parent(); parent != nil {
		ctx = parent.life
		parentStore = parent.store
		s.observers.Parent = &parent.observers
		s.children.places = parent.children.places
	} else {
		ctx = context.WithoutCancel(ctx)
		s.children.places = &places{most: s.limits.working()}
	}
	// The run of whoever opens a session is not that session's own.
	ctx = context.WithValue(context.WithValue(ctx, live.WorkKey{}, nil), sessionKey{}, s)
	s.life, s.endLife = context.WithCancel(memo.With(panics.With(ctx, s.reports.Log), &memo.Slot{}))
	s.ctx = context.WithoutCancel(s.life)
	s.store = store.New(s.life, loaded, header, &s.state, s.runner, parentStore)
}

// fit gives a state the config's bounds and modes.
func (cfg Config) fit(s *state.State) {
	s.Inputs.MaxItems = cmp.Or(cfg.Limits.Inputs, defaultMaxInputs)
	s.Inputs.MaxBytes = cmp.Or(cfg.Limits.Bytes, defaultMaxBytes)
	s.Calls.MaxJobs = cmp.Or(cfg.Limits.Jobs, defaultMaxJobs)
	s.Calls.MaxRunning = maxRunningCalls
	s.Inputs.SetMode(inbox.Steering, string(cfg.SteeringMode), string(cfg.Settings.SteeringMode))
	s.Inputs.SetMode(inbox.FollowUps, string(cfg.FollowUpMode), string(cfg.Settings.FollowUpMode))
}
