package midturn

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"

	"github.com/midturn/midturn/internal/base/panics"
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
// waiting for an answer opens waiting again. Runs see the values of ctx, but outlive it.
func Open(ctx context.Context, cfg Config) (*Session, error) {
	s, err := load(ctx, cfg)
	if err != nil {
		if cfg.Journal != nil {
			err = errors.Join(err, cfg.Journal.Close())
		}
		return nil, err
	}
	if err := s.store.Change(ctx, s.runner.restore); err != nil {
		go s.Close() // the store hangs, and the caller's time is up
		return nil, err
	}
	if err := s.hooks.start(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.store.Lock()
	defer s.store.Unlock()
	if s.runner.Phase.Running() && !s.runner.waitingLocked() { // a call was allowed, and had yet to start
		s.runner.Restored = false
		s.store.WakeLocked()
	}
	return s, nil
}

func load(ctx context.Context, cfg Config) (*Session, error) {
	p := &parts{}
	s := &Session{parts: p, dir: cfg.Dir, saveMode: cfg.Settings.SaveMode}
	var err error
	p.hooks, err = newHooks(s, cfg)
	if err = cmp.Or(err, cfg.check()); err != nil {
		return nil, err
	}
	loaded, err := transcript.Load(ctx, cfg.Journal)
	if err != nil {
		return nil, err
	}
	header := cmp.Or(loaded.File.Header, transcript.NewHeader(cmp.Or(cfg.ID, transcript.NewID()), cfg.Dir))
	p.state.ID = header.ID
	p.state.Conversation.Declared = p.hooks.declares
	cfg.fold(&p.state, loaded.File)
	p.queues.watchers = &p.watchers
	p.queues.relist(&p.state.Inputs, "")

	p.reports.Log = panics.Log{Logger: cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler)), Session: header.ID}
	// The run of whoever opens a session is not that session's own.
	p.ctx = context.WithValue(context.WithValue(context.WithoutCancel(ctx), live.WorkKey{}, nil), sessionKey{}, s)
	p.ctx = memo.With(panics.With(p.ctx, p.reports.Log), &memo.Slot{})
	p.life, p.endLife = context.WithCancel(context.Background())

	if s.requests, err = newRequester(ctx, p, cfg); err != nil {
		return nil, err
	}
	s.runner = &runner{parts: p, requests: s.requests, narrator: narrator{watchers: &p.watchers}}
	s.arrivals = &arrivals{parts: p}
	p.store = store.New(p.ctx, loaded, header, &p.state, s.runner)
	s.calls = live.New(p.ctx, p.store, &p.hooks, callEvents{&p.watchers}, &p.observers)
	s.runner.calls = s.calls
	if cfg.JobTool {
		p.hooks.job = s.calls.JobTool()
	}
	s.hidden = private.New(internals{s, p.store, &p.observers})
	s.close = sync.OnceValue(s.shutDown)
	return s, nil
}

// fold loads a file into an empty state, with the config's bounds and modes.
func (cfg Config) fold(s *state.State, file *transcript.File) {
	s.Inputs.MaxItems = cmp.Or(cfg.Limits.Inputs, defaultMaxInputs)
	s.Inputs.MaxBytes = cmp.Or(cfg.Limits.Bytes, defaultMaxBytes)
	s.Calls.MaxJobs = cmp.Or(cfg.Limits.Jobs, defaultMaxJobs)
	s.Calls.MaxRunning = maxRunningCalls
	setModes := func(steering, followUp Mode) {
		s.Inputs.SetMode(string(SteeringQueue), string(steering))
		s.Inputs.SetMode(string(FollowUpQueue), string(followUp))
	}
	setModes(cfg.Settings.SteeringMode, cfg.Settings.FollowUpMode)
	s.Load(file)
	setModes(cfg.SteeringMode, cfg.FollowUpMode)
}
