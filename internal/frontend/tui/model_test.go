package tui

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/app"
	"github.com/midturn/midturn/internal/frontend/tui/chat"
	"github.com/midturn/midturn/internal/frontend/tui/text"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/workspace"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
	"github.com/midturn/midturn/tool"
)

// optionsFor has a model that answers at once, or never if told to wait.
func optionsFor(tb testing.TB) workspace.Options {
	model := &llmtest.Model{Respond: func(_ context.Context, req *llm.Request) llmtest.Reply {
		if slices.Contains(llmtest.Heard(req), "wait") {
			return llmtest.Reply{Until: make(chan struct{})}
		}
		return llmtest.Say("Some **Markdown**:\n\n- with `code`\n- and 日本語")
	}}
	return workspace.Options{Dir: tb.TempDir(), AgentDir: tb.TempDir(), Model: model, NoContextFiles: true, NoSkills: true}
}

// openApp returns an unsaved session.
func openApp(tb testing.TB) *app.App {
	a, err := app.Launch(tb.Context(), optionsFor(tb), app.Target{Unsaved: true})
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = a.Close() })
	return a
}

func say(tb testing.TB, a *app.App, in midturn.Input) {
	if _, err := a.Current().Send(tb.Context(), in); err != nil {
		tb.Fatal(err)
	}
}

// busyApp has that many messages behind it, a request under way and a queue.
func busyApp(tb testing.TB, messages int) *app.App {
	a := openApp(tb)
	for i := range messages / 2 {
		if _, err := a.Current().Prompt(tb.Context(), midturn.Input{Text: fmt.Sprint("question ", i)}); err != nil {
			tb.Fatal(err)
		}
	}
	say(tb, a, midturn.Input{Text: "wait"})
	for range 3 {
		say(tb, a, midturn.Input{Text: "待っている入力, which is long enough to be cut in a narrow window", Behavior: midturn.AsFollowUp, Source: "ci"})
	}
	return a
}

// shown returns a UI that has drawn the app once and printed what was final. No command of it is run.
func shown(tb testing.TB, a *app.App) *model {
	m := newModel(tb.Context(), a, Options{})
	tb.Cleanup(m.ui.session.feed.stop)
	m.Update(tea.WindowSizeMsg{Width: 100, Height: 30})
	m.Update(m.ui.session.feed.first())
	m.screen.unprinted = nil
	m.screen.asked = false
	return m
}

func letter(r rune) tea.Msg { return tea.KeyPressMsg{Code: r, Text: string(r)} }

func special(code rune) tea.Msg { return tea.KeyPressMsg{Code: code} }

func TestAnIdleUIHasNoTimer(t *testing.T) {
	m := shown(t, openApp(t))
	for _, msg := range []tea.Msg{tickMsg{}, letter('a'), tea.WindowSizeMsg{Width: 80, Height: 24}} {
		if _, cmd := m.Update(msg); cmd != nil {
			t.Errorf("%T leaves a command running", msg)
		}
	}
	if _, cmd := shown(t, busyApp(t, 0)).Update(tickMsg{}); cmd == nil {
		t.Error("the clock stands still during a run")
	}
}

func TestWaitingForAnAnswerHasNoTimer(t *testing.T) {
	m := shown(t, busyApp(t, 0))
	m.ui.session.state.Waiting = true
	m.ui.session.jobs = []chat.Job{{RunningCall: midturn.RunningCall{Background: true, Ask: &midturn.Ask{}}}}
	if _, cmd := m.Update(tickMsg{}); cmd != nil {
		t.Error("a clock goes on")
	}
}

func TestADetachedJobAgesWithoutTheSpinner(t *testing.T) {
	m := shown(t, openApp(t))
	m.ui.session.jobs = []chat.Job{{RunningCall: midturn.RunningCall{Background: true, Detached: true}}}
	if _, cmd := m.Update(ageMsg{}); cmd == nil || !m.clock.busySince.IsZero() {
		t.Error("its age stands still, or the spinner turns")
	}
	m.ui.session.jobs = nil
	if _, cmd := m.Update(ageMsg{}); cmd != nil {
		t.Error("the timer outlives the job")
	}
}

func TestTheFrameFitsAnyWindow(t *testing.T) {
	for name, keys := range map[string][]tea.Msg{
		"a long draft": {tea.PasteMsg{Content: strings.Repeat("長い下書き and more\n", 9)}},
		"the menu":     {letter('/')},
		"a selection":  {special(tea.KeyUp)},
		"an agent":     {special(tea.KeyUp), special(tea.KeyUp), special(tea.KeyUp), special(tea.KeyUp)},
		"a picker":     {tea.PasteMsg{Content: "/settings"}, special(tea.KeyEnter)},
		"a problem":    {tea.PasteMsg{Content: "/new"}, special(tea.KeyEnter)},
	} {
		m := withAgents(shown(t, busyApp(t, 2)), 30)
		for _, key := range keys {
			m.Update(key)
		}
		for range 9 {
			m.ui.session.jobs = append(m.ui.session.jobs, chat.Job{RunningCall: midturn.RunningCall{Partial: tool.Text(strings.Repeat("長い出力 ", 50))}})
		}
		m.ui.session.asks.shown = &ask{RunningCall: midturn.RunningCall{Ask: &midturn.Ask{Kind: midturn.ForApproval, Title: strings.Repeat("長い題 ", 200)}}}
		m.ui.session.aside = &aside{question: "why?", reply: &llm.Message{Content: []llm.Block{{Type: llm.TextBlock, Text: strings.Repeat("Because. ", 200)}}}}
		for _, width := range []int{1, 8, 20, 60, 96, 300} {
			for _, height := range []int{1, 2, 5, 9, 24} {
				m.Update(tea.WindowSizeMsg{Width: width, Height: height})
				rows, caret := m.screen.frame.rows, m.screen.frame.caret
				tooWide := slices.ContainsFunc(rows, func(row string) bool { return text.Width(row) > width })
				if tooWide || len(rows) > height || caret.X >= width || caret.Y < 0 || caret.Y >= len(rows) {
					t.Errorf("%s in %d×%d, with the caret at %v:\n%s", name, width, height, *caret, strings.Join(rows, "\n"))
				}
			}
		}
	}
}

func TestIdleHintsTakeOneRowOfSixtyColumns(t *testing.T) {
	m := shown(t, openApp(t))
	m.Update(tea.WindowSizeMsg{Width: 60, Height: 24})
	if view := ansi.Strip(m.View().Content); !strings.Contains(view, "@ files  ! shell") {
		t.Errorf("the frame is\n%s", view)
	}
}

func TestKeysThatWaitForAnActionAreNotLostOnLeaving(t *testing.T) {
	m := shown(t, openApp(t))
	for _, key := range []tea.Msg{tea.PasteMsg{Content: "/model"}, special(tea.KeyEnter), letter('a'), tea.PasteMsg{Content: " paste"}} {
		m.Update(key)
	}
	var out strings.Builder
	if err := m.leave(&out); err != nil || !strings.Contains(out.String(), "\na paste\n") {
		t.Errorf("leaving printed %q, with the error %v", out.String(), err)
	}
}

// burdens are what a key must not pay for. Each returns a UI with a request under way and a queue.
var burdens = []struct {
	name string
	ui   func(testing.TB) *model
}{
	{"nothing", func(tb testing.TB) *model { return shown(tb, busyApp(tb, 0)) }},
	{"2000 messages", func(tb testing.TB) *model { return shown(tb, busyApp(tb, 2000)) }},
	{"5000-line diff", func(tb testing.TB) *model { return withDiff(tb, 5000) }},
	{"5000-line approval", func(tb testing.TB) *model { return withApproval(tb, 5000) }},
	{"1000 agents", func(tb testing.TB) *model { return withAgents(shown(tb, busyApp(tb, 0)), 1000) }},
	{"32 jobs", func(tb testing.TB) *model {
		m := shown(tb, busyApp(tb, 0))
		job := midturn.RunningCall{Background: true, Started: time.Now(), Partial: tool.Text(strings.Repeat("some output\n", 2000))}
		job.Call = llm.Call{Name: "bash", Arguments: []byte(`{"command": "go test ./..."}`)}
		m.Update(news{feed: m.ui.session.feed, status: m.ui.session.status, calls: slices.Repeat([]midturn.RunningCall{job}, 32)})
		return m
	}},
}

// withAgents has eight that work, and the rest in line.
func withAgents(m *model, agents int) *model {
	status := m.ui.session.status
	for i := range agents {
		c := midturn.Child{SessionID: fmt.Sprintf("s~%012x", i), Description: strings.Repeat("長い説明 ", 20), State: midturn.ChildQueued, Queued: 1}
		if i < 8 {
			c.State = midturn.ChildRunning
			c.Cost = 0.25
			c.LastCall = &llm.Call{Name: "bash", Arguments: []byte(`{"command": "go test ./..."}`)}
		}
		status.children = append(status.children, c)
	}
	m.Update(news{feed: m.ui.session.feed, status: status})
	return m
}

func TestManyAgentsTakeFewRowsAndTheRestAreCounted(t *testing.T) {
	m := withAgents(shown(t, openApp(t)), 1000)
	for _, size := range []struct {
		width, height int
		want          []string
	}{
		{100, 60, []string{"◇ agent 1 長い説明", "running · $ go test ./... 1 queued · $0.250", "◇ agent 9", "in line", "… 991 more: 991 in line"}},
		{50, 14, []string{"◇ 1 長い説明", "1 queued · running · $0.250", "◇ 2", "… 998 more: 6 running"}},
	} {
		m.Update(tea.WindowSizeMsg{Width: size.width, Height: size.height})
		view := strings.Join(strings.Fields(ansi.Strip(m.View().Content)), " ")
		for _, want := range size.want {
			if !strings.Contains(view, want) {
				t.Errorf("%d×%d lacks %q:\n%s", size.width, size.height, want, ansi.Strip(m.View().Content))
			}
		}
	}
}

// withDiff has an edit that has ended, and stays in the frame until the rest of its turn has.
func withDiff(tb testing.TB, lines int) *model {
	m := shown(tb, busyApp(tb, 0))
	details := fmt.Appendf(nil, `{"diff": %q}`, strings.Repeat("-1 an old line\n+1 a new line\n", lines/2))
	m.Update(news{feed: m.ui.session.feed, status: m.ui.session.status, events: []midturn.Event{midturn.ToolEnd{Call: llm.Call{Name: "edit"}, Result: tool.Result{Details: details}}}})
	return m
}

func withApproval(tb testing.TB, lines int) *model {
	m := shown(tb, busyApp(tb, 0))
	call := midturn.RunningCall{Call: llm.Call{Name: "edit"}, Ask: &midturn.Ask{Kind: midturn.ForApproval}}
	m.ui.session.asks.shown = &ask{RunningCall: call, forecast: forecast{ready: true, diff: strings.Repeat("-1 an old line\n+1 a new line\n", lines/2)}}
	return m
}

// keyAndFrame returns a function that types a letter or deletes it, and draws a frame.
func keyAndFrame(m *model) func() {
	m.Update(tea.PasteMsg{Content: "a draft of the usual length, half written"})
	keys := []tea.Msg{letter('a'), special(tea.KeyBackspace)}
	return func() {
		m.Update(keys[0])
		m.View()
		keys[0], keys[1] = keys[1], keys[0]
	}
}

// Allocations stand in for time, which a busy machine would blur. A fuller screen may cost a little more.
func TestAKeyCostsTheSameBehindAnything(t *testing.T) {
	base := testing.AllocsPerRun(20, keyAndFrame(burdens[0].ui(t)))
	for _, burden := range burdens[1:] {
		if got := testing.AllocsPerRun(20, keyAndFrame(burden.ui(t))); got > 1.25*base {
			t.Errorf("behind %s a key allocates %.0f times, and behind nothing %.0f", burden.name, got, base)
		}
	}
}

func BenchmarkKeyAndFrame(b *testing.B) {
	for _, burden := range burdens {
		b.Run(burden.name, func(b *testing.B) {
			press := keyAndFrame(burden.ui(b))
			b.ReportAllocs()
			for b.Loop() {
				press()
			}
		})
	}
}

// BenchmarkDeltaAndFrame takes in a piece of a reply as the feed would bring it, and draws a frame.
func BenchmarkDeltaAndFrame(b *testing.B) {
	pieces := slices.Collect(strings.SplitAfterSeq(strings.Repeat("Words of a **streamed** paragraph. ", 8)+"\n\n", " "))
	for _, messages := range []int{10, 2000} {
		b.Run(fmt.Sprint("messages=", messages), func(b *testing.B) {
			m := shown(b, busyApp(b, messages))
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				delta := midturn.TextDelta{Text: pieces[i%len(pieces)]}
				m.Update(news{feed: m.ui.session.feed, events: []midturn.Event{delta}, status: status{state: m.ui.session.link.State()}})
				m.View()
				m.screen.unprinted = nil
			}
		})
	}
}

func TestSessionsStandSideBySide(t *testing.T) {
	m := shown(t, busyApp(t, 0))
	busy := m.ui.session
	idle := newSession(newFeed(openApp(t).Current()), m.ui.actions, chat.Log{Width: busy.log.Width, Fold: busy.log.Fold})
	t.Cleanup(idle.close)
	idle.take(idle.feed.first())
	for _, s := range []*session{idle, busy} {
		m.ui.session = s
		m.Update(letter('a'))
		if view := m.View().Content; strings.Contains(view, "take back") != (s == busy) {
			t.Errorf("only one of the two has a queue, and the frame is\n%s", view)
		}
	}

	m.ui.session = idle
	m.Update(special(tea.KeyEnter))
	m.ui.session = busy
	m.ui.finish()
	if len(busy.link.Queue()) != 3 || idle.link.State().Messages+len(idle.link.Queue()) == 0 {
		t.Errorf("the text has not gone to the session that was on screen: the other has the queue %v", busy.link.Queue())
	}
}

func TestAnotherSessionIsShownWhileTheFirstRuns(t *testing.T) {
	a := busyApp(t, 0)
	_, err := a.Open(t.Context(), optionsFor(t), app.Target{Unsaved: true, ID: "other"})
	testkit.Must(t, err)
	m := shown(t, a)
	stepInto := func(id string) {
		s, err := a.Find(id)
		testkit.Must(t, err)
		m.ui.show(newFeed(s).first())
		t.Cleanup(m.ui.session.feed.stop)
	}

	stepInto("other")
	m.Update(letter('x'))
	m.Update(special(tea.KeyEnter))
	m.Update(m.ui.actions.wait())
	other := m.ui.session.link
	testkit.Must(t, other.WaitIdle(t.Context()))
	if said := other.Snapshot().Messages; other.root.ID != "other" || len(said) != 2 || said[0].Text() != "x" {
		t.Fatalf("%s is on screen, with %v", other.root.ID, said)
	}

	stepInto(a.Current().ID)
	if s := m.ui.session; !s.state.Running || len(s.queue) != 3 {
		t.Errorf("the first session shows %+v, and %d inputs", s.state, len(s.queue))
	}
}
