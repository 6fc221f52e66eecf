package app_test

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/app"
	"github.com/midturn/midturn/internal/protocol"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/internal/workspace"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
)

// pair is an app with the sessions "first", which is current, and "second". The reply to "slow" lasts until finish is closed.
type pair struct {
	*app.App
	t         *testing.T
	finish    chan struct{}
	listening atomic.Int64
}

func withPair(t *testing.T, test func(*pair)) {
	t.Setenv("HOME", t.TempDir())
	synctest.Test(t, func(t *testing.T) {
		p := &pair{t: t, finish: make(chan struct{})}
		model := &llmtest.Model{Respond: func(_ context.Context, req *llm.Request) llmtest.Reply {
			if heard := llmtest.Heard(req)[0]; heard != "slow" {
				return llmtest.Say("heard " + heard)
			}
			return llmtest.Reply{Text: "at last", Until: p.finish}
		}}
		listen := func(*app.App, *workspace.Workspace) (func(), error) {
			p.listening.Add(1)
			return func() { p.listening.Add(-1) }, nil
		}
		var err error
		opts := workspace.Options{Dir: t.TempDir(), AgentDir: t.TempDir(), Model: model}
		p.App, err = app.Launch(t.Context(), opts, app.Target{ID: "first", Listen: listen})
		testkit.Must(t, err)
		defer func() { testkit.Must(t, p.Close()) }()
		_, err = p.Open(t.Context(), opts, app.Target{ID: "second", Listen: listen})
		testkit.Must(t, err)
		test(p)
	})
}

func (p *pair) send(id, command, text string) {
	p.t.Helper()
	_, err := p.Do(p.t.Context(), id, protocol.Request{Command: &wire.Command{Type: command, Message: &text}, Via: protocol.Stdio})
	testkit.Must(p.t, err)
	synctest.Wait()
}

func (p *pair) find(id string) *app.Session {
	p.t.Helper()
	s, err := p.Find(id)
	testkit.Must(p.t, err)
	return s
}

func (p *pair) wantOpen(want ...string) {
	p.t.Helper()
	listing, err := p.List(p.t.Context(), wire.Page{})
	testkit.Must(p.t, err)
	var got []string
	for _, d := range listing.Sessions {
		if d.Running {
			d.ID += " runs"
		}
		got = append(got, d.ID)
	}
	slices.Sort(want)
	if !slices.Equal(got, want) {
		p.t.Fatalf("open: %q, want %q", got, want)
	}
}

func TestOneSessionIsWatchedWhileAnotherRuns(t *testing.T) {
	withPair(t, func(p *pair) {
		p.send("first", "prompt", "slow")
		_, events, err := p.Watch(p.t.Context(), "second", nil)
		testkit.Must(p.t, err)
		p.send("second", "prompt", "hello")
		p.wantOpen("first runs", "second")
		close(p.finish)
		synctest.Wait()
		if state := p.find("first").State(); state.Stopped != midturn.Done {
			p.t.Errorf("the first run ended as %q", state.Stopped)
		}

		testkit.Must(p.t, p.find("second").Close())
		var said []string
		for event, err := range events {
			testkit.Must(p.t, err)
			if end, ok := event.(midturn.MessageEnd); ok {
				said = append(said, end.Message.Text())
			}
		}
		if !slices.Equal(said, []string{"hello", "heard hello"}) {
			p.t.Errorf("the watcher saw %q", said)
		}
	})
}

func TestASwitchEndsOnlyTheSessionThatItLeaves(t *testing.T) {
	withPair(t, func(p *pair) {
		p.send("first", "prompt", "slow")
		p.send("second", "prompt", "slow")
		first := p.Current()
		p.send("first", "new_session", "")
		p.wantOpen(p.Current().ID, "second runs")
		if _, err := p.Find("first"); wire.CodeOf(err) != wire.NotFound || first.State().Stopped != midturn.Aborted {
			p.t.Errorf("the session that was left ended as %q, and is found with %v", first.State().Stopped, err)
		}
		if _, err := first.New(p.t.Context(), ""); !errors.Is(err, midturn.ErrClosed) {
			p.t.Errorf("it was left a second time, with %v", err)
		}
	})
}

func TestASwitchToACopyOfAnOpenSessionIsRefused(t *testing.T) {
	withPair(t, func(p *pair) {
		p.send("first", "prompt", "slow")
		p.send("second", "prompt", "hello")
		copied := testkit.WriteFile(p.t, p.t.TempDir()+"/copy.jsonl", testkit.ReadFile(p.t, p.find("second").Path))
		if _, err := p.Current().Switch(p.t.Context(), copied); !errors.Is(err, midturn.ErrConflict) {
			p.t.Errorf("error = %v", err)
		}
		p.wantOpen("first runs", "second")
	})
}

func TestNoSessionIsMadeOrDeletedByID(t *testing.T) {
	withPair(t, func(p *pair) {
		_, _, notMade := p.Create(p.t.Context(), wire.Creation{ID: "third"})
		_, notDeleted := p.Delete(p.t.Context(), "second")
		if wire.CodeOf(notMade) != wire.Forbidden || wire.CodeOf(notDeleted) != wire.Forbidden {
			p.t.Errorf("the errors are %v and %v", notMade, notDeleted)
		}
		p.wantOpen("first", "second")
	})
}

func TestAListingHasPages(t *testing.T) {
	withPair(t, func(p *pair) {
		first, _ := p.List(p.t.Context(), wire.Page{Limit: 1})
		last, _ := p.List(p.t.Context(), wire.Page{Limit: 1, After: first.Next})
		if len(first.Sessions) != 1 || len(last.Sessions) != 1 || last.Sessions[0].ID != "second" || last.Next != "" {
			p.t.Errorf("the pages are %+v and %+v", first, last)
		}
	})
}

func TestARecentListingHasNamesAndNoNextPage(t *testing.T) {
	withPair(t, func(p *pair) {
		for _, id := range []string{"first", "second"} {
			testkit.Must(p.t, protocol.Rename(p.t.Context(), p.find(id).Session.Session, "The "+id))
		}
		page, _ := p.List(p.t.Context(), wire.Page{Limit: 1, Recent: true})
		if len(page.Sessions) != 1 || page.Sessions[0].Name != "The "+page.Sessions[0].ID || !page.More || page.Next != "" {
			p.t.Errorf("the page is %+v", page)
		}
	})
}

func TestAWorkspaceOutlastsASwitchAndEndsWithItsSession(t *testing.T) {
	withPair(t, func(p *pair) {
		p.send("first", "new_session", "")
		for closed, s := range []*app.Session{p.Current(), p.find("second")} {
			if n := int(p.listening.Load()); n != 2-closed {
				p.t.Fatalf("%d listen after %d were closed", n, closed)
			}
			testkit.Must(p.t, s.Close())
		}
		if p.listening.Load() > 0 {
			p.t.Error("one is still there")
		}
	})
}
