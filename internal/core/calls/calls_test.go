package calls_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/midturn/midturn/internal/core/calls"
)

func TestCallsOnOneResourceKeepTheirOrder(t *testing.T) {
	table := calls.Table{MaxRunning: 3}
	for _, call := range []string{"ax", "by", "cx", "d", "e", "fx"} {
		table.Add(call[:1])
		table.Claim(call[:1], call[1:], "")
	}
	for _, step := range []struct{ ends, starts string }{{"", "abd"}, {"b", "e"}, {"d", ""}, {"a", "c"}, {"e", ""}, {"c", "f"}} {
		table.End(step.ends)
		if got := strings.Join(start(&table), ""); got != step.starts {
			t.Errorf("after %q, %q started, want %q", step.ends, got, step.starts)
		}
	}
}

// Whatever the order in which calls end, each starts at most once, none is left in line, and the bounds hold.
func TestEveryCallGetsItsTurn(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		table, started := calls.Table{MaxRunning: rapid.IntRange(1, 4).Draw(t, "most")}, map[string]bool{}
		for i, resource := range rapid.SliceOf(rapid.SampledFrom([]string{"", "x", "y"})).Draw(t, "resources") {
			table.Add(fmt.Sprint(i))
			table.Claim(fmt.Sprint(i), resource, "")
		}
		for table.Count(calls.Call.Awaited) > 0 {
			for _, id := range start(&table) {
				if started[id] {
					t.Fatalf("%s starts twice", id)
				}
				started[id] = true
			}
			var open []string
			running, taken := 0, map[string]bool{}
			for _, c := range table.Select(every) {
				if c.State == calls.Done {
					started[c.ID] = true // one that ended in line must never start
					continue
				}
				if c.State == calls.Running {
					running++
					if taken[c.Resource] {
						t.Fatalf("%s runs ahead of its turn in %v", c.ID, table.Select(every))
					}
				}
				open, taken[c.Resource] = append(open, c.ID), c.Resource != ""
			}
			if running == 0 || running > table.MaxRunning {
				t.Fatalf("%d run in %v", running, table.Select(every))
			}
			table.End(rapid.SampledFrom(open).Draw(t, "ends"))
		}
	})
}

func every(calls.Call) bool { return true }

func TestAJobKeepsItsResourceAndHoldsUpOnlyOtherWork(t *testing.T) {
	table := calls.Table{MaxRunning: 1, MaxJobs: 2}
	for _, id := range []string{"a", "b", "c"} {
		table.Add(id)
		table.Claim(id, "file", "")
	}
	step := func(want string) {
		t.Helper()
		var got []string
		for _, id := range start(&table) {
			got = append(got, id+"<"+table.Holder(id))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("started %q, want %q", got, want)
		}
	}
	step("a<")
	table.MakeJob("a", false)
	table.MakeJob("b", false)
	step("c<a")
	if table.HasRoom(1) {
		t.Error("there is room for a third job")
	}
	table.MakeJob("a", true)
	step("b<a")
}

func TestACallLeavesOnceItsOutcomeIsTold(t *testing.T) {
	for moves, stays := range map[string]bool{"ea": false, "ja": true, "jae": true, "jaer": false, "jer": true, "jera": false} {
		var table calls.Table
		table.Add("a")
		for _, move := range moves {
			map[rune]func(string){'e': table.End, 'a': table.Answer, 'r': table.Report, 'j': func(id string) { table.MakeJob(id, false) }}[move]("a")
		}
		if _, open := table.Find("a"); open != stays {
			t.Errorf("after %q it is open: %t", moves, open)
		}
	}
}

func start(table *calls.Table) (ids []string) {
	for _, call := range table.Ready(every) {
		table.Start(call.ID)
		ids = append(ids, call.ID)
	}
	return ids
}

// turnOf adds calls, each written as its id, w if it changes or c if it observes, and its resource.
func turnOf(table *calls.Table, written ...string) {
	for _, call := range written {
		table.Add(call[:1])
		table.Claim(call[:1], call[2:], map[byte]calls.Role{'w': calls.Changes, 'c': calls.Observes}[call[1]])
	}
}

func TestACommandWaitsOnlyForTheChangesBeforeIt(t *testing.T) {
	table := calls.Table{MaxRunning: 9}
	turnOf(&table, "ac", "bwx", "cwy", "d-z", "ec", "fc", "gwv")
	for _, step := range []struct{ ends, starts string }{{"", "abcdg"}, {"c", ""}, {"b", "ef"}} {
		table.End(step.ends)
		if got := strings.Join(start(&table), ""); got != step.starts {
			t.Errorf("after %q, %q started, want %q", step.ends, got, step.starts)
		}
	}
}

func TestACommandIsParkedBehindAChangeThatIs(t *testing.T) {
	table := calls.Table{MaxRunning: 9}
	turnOf(&table, "a-x", "bc", "cwx", "dc")
	start(&table)
	table.End("b")
	behind, roles := table.Behind("a")
	table.Ask("a", "x", behind, roles)
	if got := strings.Join(behind, ""); got != "cd" || !table.Blocked() {
		t.Errorf("%q are behind it, and the table is blocked: %t", got, table.Blocked())
	}
}

func TestAChangeThatIsAJobHoldsOnlyTheCommandsOfItsTurn(t *testing.T) {
	table := calls.Table{MaxRunning: 9}
	turnOf(&table, "awx", "bc")
	table.MakeJob("a", false)
	if got := strings.Join(start(&table), ""); got != "ab" || table.Holder("b") != "a" {
		t.Errorf("%q started, and %q holds b", got, table.Holder("b"))
	}
	table.Answer("a")
	table.Answer("b")
	turnOf(&table, "cc")
	if got := strings.Join(start(&table), ""); got != "c" || table.Holder("c") != "" {
		t.Errorf("%q started, and %q holds c", got, table.Holder("c"))
	}
}
