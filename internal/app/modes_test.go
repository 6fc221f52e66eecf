package app_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/workspace/sandbox"
)

const (
	toldToPlan = "The user wants a plan first"
	toldToWork = "You can now change the project"
	planEnded  = "Planning is over. " + toldToWork
)

func (m *mover) enter(setting sandbox.Setting) {
	testkit.Must(m.t, m.SetSandbox(m.t.Context(), setting))
}

// wantModes sends an input, and checks what its request says of modes, each by its first words.
func (m *mover) wantModes(want ...string) {
	m.t.Helper()
	m.say("go on")
	var got []string
	for _, message := range m.sent {
		for _, start := range []string{toldToPlan, toldToWork, planEnded, "The sandbox is now read-only"} {
			if strings.HasPrefix(message.Text(), start) {
				got = append(got, start)
			}
		}
	}
	if !slices.Equal(got, want) {
		m.t.Errorf("the model is told %q, want %q", got, want)
	}
}

func TestAPlanOutlastsACompaction(t *testing.T) {
	m := newMover(t)
	m.openIn(m.root).enter(sandbox.Planning())
	m.wantModes(toldToPlan)
	m.say("more")
	m.SetCompaction(midturn.Compaction{KeepRecentTokens: 1})
	_, err := m.Compact(t.Context(), "")
	testkit.Must(t, err)
	m.wantModes(toldToPlan)
	m.openIn(m.root).wantModes(toldToPlan)
	m.enter(sandbox.Setting{Mode: sandbox.Workspace})
	m.wantModes(planEnded)
}

func TestARewindTellsOfTheModeThatHoldsNow(t *testing.T) {
	planning := sandbox.Planning()
	working := sandbox.Setting{Mode: sandbox.Workspace}
	for name, c := range map[string]struct {
		then, now sandbox.Setting
		want      []string
	}{
		"into a plan that was accepted": {planning, working, []string{toldToPlan, planEnded}},
		"to before a plan":              {working, planning, []string{toldToPlan}},
		"within a plan":                 {planning, planning, []string{toldToPlan}},
		"to when it was read-only":      {sandbox.Setting{Mode: sandbox.ReadOnly}, working, []string{"The sandbox is now read-only", toldToWork}},
		"with no change":                {working, working, nil},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMover(t)
			m.openIn(m.root).enter(c.then)
			m.say("first")
			m.enter(c.now)
			m.say("second")
			points, err := m.Points(t.Context())
			testkit.Must(t, err)
			_, err = m.Rewind(t.Context(), points[0], nil)
			testkit.Must(t, err)
			m.Session = m.app.Current()
			m.wantModes(c.want...)
		})
	}
}
