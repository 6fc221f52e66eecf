package app

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/internal/core/state"
	"github.com/midturn/midturn/internal/core/store"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/workspace/changes"
	"github.com/midturn/midturn/internal/workspace/tools"
	"github.com/midturn/midturn/llm"
)

// Changes returns the session's net change to each file, also those of its sub-agents in this checkout.
func (s *Session) Changes(ctx context.Context) (changes.Report, error) {
	file, err := private.Of(s).Store.File(ctx)
	if err != nil {
		return changes.Report{}, err
	}
	baseline := baselineIn(file)
	var edits []changes.Edit
	unwatched := false
	folders := s.folders()
	for _, m := range s.wholeStory(ctx, file) {
		if m.Call == nil {
			continue
		}
		for _, r := range folders.pin(revisionsOf(*m.Call, m.Message.Message)) {
			edits = append(edits, changes.Edit{Revision: r, Time: m.Time})
		}
		unwatched = unwatched || baseline == nil && mayChangeAnyFile(m.Call.Name)
	}
	report, err := s.Workspace.Changes().Find(ctx, edits, baseline)
	if unwatched && report.Blind == "" {
		report.Blind = "they did not run in this terminal UI"
	}
	return report, err
}

// mayChangeAnyFile reports whether the calls of a tool can change a file that their results do not name.
func mayChangeAnyFile(tool string) bool {
	return tools.KindOfSubject(tool) != tools.PathSubject && tool != "ask_user" && tool != "job"
}

type baselineEntry struct {
	Type       string           `json:"type"`
	CustomType string           `json:"customType"`
	Data       changes.Baseline `json:"data"`
}

// baselineIn returns that of a session's branch, or nil.
func baselineIn(file *transcript.File) *changes.Baseline {
	for _, e := range slices.Backward(file.Leaf().Branch()) {
		var entry baselineEntry
		if op, ok := e.Body.(*transcript.Op); ok && op.Kind == transcript.OpReset {
			break
		}
		if _, ok := e.Body.(*transcript.Baseline); ok && jsonx.Unmarshal(e.Raw, &entry) == nil {
			return &entry.Data
		}
	}
	return nil
}

// Baselines stores the state of the checkout before each session's first command, which lets
// [Session.Changes] show what commands did. A session that runs none pays nothing.
type Baselines struct {
	app atomic.Pointer[App]

	mu    sync.Mutex // held while one is taken, so that no call beside the first gets ahead of it
	known string     // the id of the last session that needs no more
}

// Extension returns what the workspace's options need. It does nothing until [Baselines.KeepFor].
func (b *Baselines) Extension() midturn.Extension {
	return midturn.Extension{Name: "diff", BeforeCall: b.beforeCall}
}

// KeepFor names the app that was launched with the extension.
func (b *Baselines) KeepFor(a *App) { b.app.Store(a) }

func (b *Baselines) beforeCall(ctx context.Context, caller *midturn.Session, call llm.Call) error {
	a := b.app.Load()
	if a == nil || !mayChangeAnyFile(call.Name) {
		return nil
	}
	// A sub-agent is not found, and needs none: the call that began it came here first.
	if s, _ := a.Find(caller.State().ID); s != nil {
		b.ensure(ctx, s)
	}
	return nil
}

func (b *Baselines) ensure(ctx context.Context, s *Session) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.known == s.ID {
		return
	}
	err := s.recordBaseline(ctx)
	if ctx.Err() != nil { // the call does not run either
		return
	}
	b.known = s.ID
	if err != nil {
		s.Warn("/diff will not show what commands change: " + err.Error())
	}
}

func (s *Session) recordBaseline(ctx context.Context) error {
	finder := s.Workspace.Changes()
	if store.Read(private.Of(s).Store, func(s *state.State) bool { return s.HasBaseline }) || !finder.InRepository() {
		return nil
	}
	entry, err := jsonx.Marshal(baselineEntry{"custom", transcript.BaselineType, finder.Baseline(ctx)})
	if err != nil || ctx.Err() != nil {
		return err
	}
	return s.Record(ctx, entry)
}
