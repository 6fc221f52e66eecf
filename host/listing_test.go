package host_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/host"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

// titles returns a page as "id:owner:title|id:owner:title>next".
func (r *rig) titles(page host.Page) string {
	r.t.Helper()
	list, next, err := r.List(r.t.Context(), page)
	testkit.Must(r.t, err)
	var rows []string
	for _, d := range list {
		rows = append(rows, d.ID+":"+d.Owner+":"+d.Title)
	}
	return strings.TrimSuffix(strings.Join(rows, "|")+">"+next, ">")
}

func TestAListingFiltersByOwnerAndAgeAndHasTitles(t *testing.T) {
	eachStore(t, func(t *testing.T, at place) {
		r := start(t, at)
		for id, owner := range map[string]string{"a": "acme", "b": "bolt", "c": "acme", "d": "acme"} {
			r.create(id, host.Spec{Owner: owner})
		}
		equal(t, r.titles(host.Page{Owner: "bolt"}), "b:bolt:")
		large := llm.File{Name: "a.txt", Data: []byte(strings.Repeat("x", 300<<10))}
		for _, in := range []midturn.Input{{ID: "1", Text: " Where is\n my order? ", Files: []llm.File{large}}, {ID: "2", Text: "Later."}} {
			testkit.Must(t, errOf(r.Send(t.Context(), "a", in)))
			r.answer("a", in.ID)
		}
		r.answer("b", r.send("b", strings.Repeat("é", 101), "").ID)
		all := "a:acme:Where is my order?|b:bolt:" + strings.Repeat("é", 99) + "…|c:acme:|d:acme:"
		equal(t, r.titles(host.Page{}), all)

		r.cut()
		r = start(t, at)
		equal(t, r.titles(host.Page{}), all)
		equal(t, r.titles(host.Page{Owner: "acme", Limit: 2}), "a:acme:Where is my order?|c:acme:>c")
		equal(t, r.titles(host.Page{Owner: "acme", After: "c"}), "d:acme:")
		equal(t, r.list("?owner=bolt"), "b:done")

		r.answer("a", r.send("a", "Again.", "").ID)
		list, _, err := r.List(t.Context(), host.Page{Limit: 1})
		testkit.Must(t, err)
		r.cut()
		r = start(t, at)
		equal(t, r.titles(host.Page{Owner: "acme", ModifiedBefore: list[0].Modified}), "c:acme:|d:acme:")
		equal(t, r.list("?limit=1&modifiedBefore="+url.QueryEscape(list[0].Modified.Format(time.RFC3339Nano))), "b:done >b")
		contains(t, r.http("GET ?modifiedBefore=yesterday", ""), "400 ")
		equal(t, r.titles(host.Page{Limit: 1}), "a:acme:Where is my order?>a")

		testkit.Must(t, errOf(r.Delete(t.Context(), "a")))
		r.create("a", host.Spec{Owner: "cord"})
		r.answer("b", r.send("b", "x", "").ID)
		equal(t, r.titles(host.Page{Owner: "cord"}), "a:cord:")
		is(t, errOf(r.Create(t.Context(), "a", acmes)), midturn.ErrConflict)
		is(t, errOf(r.Create(t.Context(), "e", host.Spec{Owner: fmt.Sprintf("%257d", 1)})), midturn.ErrInvalid)
		contains(t, r.http("POST ", `{"owner":"acme"}`), "403 ")
	})
}

func TestARowOfAReleaseGetsItsTitleWhenItNextChanges(t *testing.T) {
	db, at := replicas(t)
	db.Exec(testkit.ReadFile(t, "../testdata/released/500d30c/database.sql"))
	r := start(t, at)
	page := host.Page{After: "cut:off", Limit: 1}
	equal(t, r.titles(page), "done::>done")
	r.answer("done", r.send("done", "Later.", "").ID)
	history, err := r.History(t.Context(), "done")
	testkit.Must(t, err)
	r.cut()
	equal(t, start(t, at).titles(page), "done::"+history[0].Text()+">done")
}

// recent returns a page as "id:name id:name! +", with a ! for each that asks and a + if there are more.
func (r *rig) recent(query string) string {
	r.t.Helper()
	var listing wire.Listing
	testkit.Must(r.t, json.Unmarshal([]byte(strings.TrimPrefix(r.http("GET ?order=recent"+query, ""), "200 ")), &listing))
	equal(r.t, listing.Next, "")
	var words []string
	for _, d := range listing.Sessions {
		word := strings.TrimSuffix(d.ID+":"+d.Name, ":")
		if d.Asks {
			word += "!"
		}
		words = append(words, word)
	}
	if listing.More {
		words = append(words, "+")
	}
	return strings.Join(words, " ")
}

// rename also makes the session the last that changed, though a file's time may be coarse.
func (r *rig) rename(id, name string) {
	r.t.Helper()
	testkit.Eventually(r.t, "the session to be the newest", func() bool {
		contains(r.t, r.http("POST /"+id+"/commands", `{"type":"set_session_name","name":"`+name+`"}`), "200 ")
		list, _, err := r.List(r.t.Context(), host.Page{})
		testkit.Must(r.t, err)
		renamed := list[slices.IndexFunc(list, func(d host.Description) bool { return d.ID == id })]
		return !slices.ContainsFunc(list, func(d host.Description) bool { return d.ID != id && !d.Modified.Before(renamed.Modified) })
	})
}

func TestARecentListingHasNamesAndPutsFirstThoseThatAsk(t *testing.T) {
	eachStore(t, func(t *testing.T, at place) {
		r := start(t, at, roomForOne)
		for _, id := range []string{"a", "b", "c"} {
			r.create(id, host.Spec{Tools: []llm.ToolSpec{refund}})
		}
		call := r.asks("b")
		r.rename("c", "First")
		r.answer("c", r.send("c", strings.Repeat("long ", 50), "").ID)
		r.rename("a", "Ann")
		equal(t, r.recent(""), "b! a:Ann c:First")
		r.rename("c", "Second")
		r.rename("a", "Änne")
		equal(t, r.recent("&limit=3"), "b! a:Änne c:Second")

		r.cut()
		r = start(t, at)
		equal(t, r.recent("&limit=2"), "b! a:Änne +")
		equal(t, r.recent("&waiting"), "b!")
		contains(t, r.http("GET ", ""), `"name":"Second"`)
		list, _, err := r.List(t.Context(), host.Page{})
		testkit.Must(t, err)
		equal(t, fmt.Sprintln(list[0].Name, list[0].Asks, list[1].Asks), "Änne false true\n")
		testkit.Must(t, errOf(r.Answer(t.Context(), "b", call.Call.ID, tool.Text("done"))))
		r.answer("b", "use refund")
		r.rename("b", "Bob")
		r.rename("c", "Third")
		contains(t, r.recent(""), "c:Third", "b:Bob a:Änne")

		for _, query := range []string{"order=new", "order=", "order=recent&after=a", "order=recent&parent=a"} {
			contains(t, r.http("GET ?"+query, ""), "400 ")
		}
	})
}

func TestAListingTellsOfAnAskWhereTheRunDoesNotWait(t *testing.T) {
	for name, ask := range map[string]func(*rig){
		"a child's, beside one at work": func(r *rig) {
			r.delegates("hold|delegate use refund")
			testkit.Receive(r.t, "a child's held reply", r.holding)
		},
		"a detached job's": func(r *rig) {
			r.asks("a")
			contains(r.t, r.http("POST /a/commands", `{"type":"background","detach":true}`), "200 ")
			r.answer("a", "use refund")
		},
		"a paused run's": func(r *rig) {
			r.asks("a")
			contains(r.t, r.http("POST /a/pause", ""), "200 ")
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachStore(t, func(t *testing.T, at place) {
				r := start(t, at, withChildren)
				r.create("a", host.Spec{Tools: []llm.ToolSpec{refund}})
				r.create("b", host.Spec{})
				ask(r)
				r.rename("b", "Later")
				testkit.Eventually(t, "the ask to be listed", func() bool { return r.recent("&limit=1") == "a! +" })
				equal(t, r.recent("&waiting"), "")

				r.cut()
				r = start(t, at, withChildren, gateOpen)
				r.rename("b", "Later")
				equal(t, r.recent(""), "a! b:Later")
				calls, err := r.Calls(t.Context(), "a")
				testkit.Must(t, err)
				asking := calls[slices.IndexFunc(calls, func(c midturn.RunningCall) bool { return c.Ask != nil })]
				testkit.Must(t, errOf(r.Answer(t.Context(), "a", asking.Call.ID, tool.Text("done"))))
				r.cut()
				equal(t, strings.Contains(start(t, at, withChildren).recent(""), "!"), false)
			})
		})
	}
}

func TestARowThatLacksItsNameGetsItWhenItNextChanges(t *testing.T) {
	db, at := replicas(t)
	r := start(t, at)
	r.create("a", host.Spec{})
	r.rename("a", "First")
	r.rename("a", "Second")
	r.cut()
	db.Exec(`UPDATE midturn_sessions SET name = NULL`)
	r = start(t, at)
	r.answer("a", r.send("a", "Later.", "").ID)
	r.cut()
	equal(t, start(t, at).recent(""), "a:Second")
}
