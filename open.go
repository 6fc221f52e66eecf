package midturn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"github.com/midturn/midturn/internal/base/panics"
	"github.com/midturn/midturn/internal/core/calls"
	"github.com/midturn/midturn/internal/core/compact"
	"github.com/midturn/midturn/internal/core/inbox"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/internal/core/storage"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/core/transcript/pijson"
	"github.com/midturn/midturn/internal/provider/memo"
	"github.com/midturn/midturn/journal"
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
	if err := s.changeIfOpen(ctx, s.recover); err != nil {
		go s.Close() // the store hangs, and the caller's time is up
		return nil, err
	}
	for _, ext := range s.extensions.list {
		if ext.Start == nil {
			continue
		}
		if err := panics.Catch(s.ctx, "it", func() error { return ext.Start(ctx, s) }); err != nil {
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
	loaded, err := transcript.Load(ctx, cfg.Journal)
	if err != nil {
		return nil, err
	}
	file := loaded.File
	cfg.Journal = loaded.Journal
	s := &Session{
		writer: make(chan struct{}, 1), system: cfg.System, dir: cfg.Dir, journal: cfg.Journal, extensions: extensions, limits: cfg.Limits,
		saveMode: cfg.Settings.SaveMode, reports: reports{logger: cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))},
		conversation: &transcript.Conversation{Declared: extensions.declares}, inputs: newLedger(cfg.Limits), calls: newOpenCalls(cfg.Limits),
		retry: cfg.Retry.withDefaults(), compaction: cfg.Compaction.withDefaults(),
	}
	s.header = cmp.Or(file.Header, transcript.NewHeader(cmp.Or(cfg.ID, transcript.NewID()), cfg.Dir))
	s.ctx = s.ownContext(ctx)
	s.conversation.AddBranch(file.Leaf(), s.foldBranch)
	var appendTo func(journal.AppendRequest) error
	if cfg.Journal != nil {
		s.store = storage.NewGuard(s.ctx, cfg.Journal)
		appendTo = s.store.Append
	}
	s.log = transcript.NewLog(appendTo, loaded, s.header)
	s.life, s.endLife = context.WithCancel(context.Background())
	if cfg.JobTool {
		s.extensions.job = jobTool{s}
	}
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
	s.info, s.preamble = s.model.Info(), compact.Preamble(s.system, nil)
	return s, s.limits.check(s.info)
}

// ownContext has the values of Open's. The run of whoever opens a session is not that session's own.
func (s *Session) ownContext(ctx context.Context) context.Context {
	ctx = context.WithValue(context.WithValue(context.WithoutCancel(ctx), runKey{}, nil), sessionKey{}, s)
	return memo.With(panics.With(ctx, panics.Log{Logger: s.reports.logger, Session: s.header.ID}), &memo.Slot{})
}

// recover finishes the record of a run that was cut off. Parked calls have never started, so they stay.
func (s *Session) recover() error {
	var repairs []transcript.Body
	staysOpen := s.calls.table.Count(func(c calls.Call) bool { return c.Awaited() && c.Parked }) > 0
	for _, call := range s.calls.table.Select(unfinished) {
		c := s.calls.byID[call.ID]
		s.prepareCall(c)
		if !call.Parked && (call.Job || staysOpen) {
			repairs = append(repairs, &transcript.Op{Kind: transcript.OpResult, Result: pijson.FromMessage(transcript.UnknownOutcome(c.Call.Call))})
		}
	}
	if !staysOpen {
		repairs = slices.Concat(transcript.Messages(s.turnResults()), repairs, s.notes.entries())
	}
	err := s.keep(unsynced, repairs...)
	switch {
	case !s.summary.Running:
	case !s.summary.Pausing && s.needsAnswer(&run{owed: s.conversation.OwesReply()}):
		s.waitAgain()
	default:
		err = s.keep(unsynced, &transcript.Op{Kind: transcript.OpStop, Reason: string(s.unlessPaused(Crashed))})
	}
	s.report("recording a crash", err)
	return nil
}
