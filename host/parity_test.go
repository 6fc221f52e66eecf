package host_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/host"
	"github.com/midturn/midturn/internal/protocol/httpapi"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
	"github.com/midturn/midturn/tool"
)

// nearAndFar runs a test on a host that has the session "a" itself, and on a replica that must forward.
func nearAndFar(t *testing.T, test func(t *testing.T, owner, r *rig), changes ...func(*rig)) {
	t.Parallel()
	t.Run("near", func(t *testing.T) {
		owner := start(t, onFiles(t), changes...)
		owner.create("a", host.Spec{Tools: []llm.ToolSpec{refund}})
		test(t, owner, owner)
	})
	t.Run("far", func(t *testing.T) {
		_, at := replicas(t)
		owner := start(t, at, changes...)
		owner.create("a", host.Spec{Tools: []llm.ToolSpec{refund}})
		test(t, owner, start(t, at))
	})
}

func TestAFailedRequestKeepsItsError(t *testing.T) {
	failure := llm.Error{Kind: llm.Rejected, Message: "no such model", Status: 404}
	nearAndFar(t, func(t *testing.T, _, r *rig) {
		_, err := r.Wait(t.Context(), "a", r.send("a", "x", "").ID)
		is(t, err, midturn.ErrHeld)
		got, ok := errors.AsType[*llm.Error](err)
		equal(t, ok, true)
		equal(t, *got, failure)
	}, func(r *rig) {
		r.model.Respond = func(context.Context, *llm.Request) llmtest.Reply { return llmtest.Reply{Err: &failure} }
	})
}

func TestAHostsReceiptCanBeWaitedOn(t *testing.T) {
	nearAndFar(t, func(t *testing.T, _, r *rig) {
		answer, err := r.send("a", "x", "").Wait(t.Context())
		testkit.Must(t, err)
		equal(t, answer.Text(), "echo x")

		_, err = r.send("a", "/fail", "").Wait(t.Context())
		is(t, err, midturn.ErrHandled)
		contains(t, err.Error(), "out of paper")
	}, func(r *rig) {
		r.session.Extensions = []midturn.Extension{{Name: "x", Commands: []midturn.Command{{
			Name: "fail", Run: func(context.Context, *midturn.Session, string) error { return errors.New("out of paper") },
		}}}}
	})
}

func TestAHostTakesAnImageThatASessionTakes(t *testing.T) {
	image := llm.Image{MIMEType: "image/png", Data: append([]byte("\x89PNG\r\n\x1a\n"), bytes.Repeat([]byte{7}, 25<<20)...)}
	nearAndFar(t, func(t *testing.T, owner, r *rig) {
		owner.busy("a")
		testkit.Must(t, errOf(r.Send(t.Context(), "a", midturn.Input{Images: []llm.Image{image}, Behavior: midturn.AsFollowUp})))
		equal(t, bytes.Equal(owner.opened.Load().Queue()[0].Images[0].Data, image.Data), true)
	})
}

func TestARefusedInputLeavesNoNewSession(t *testing.T) {
	refuses := func(r *rig) {
		r.session.Extensions = []midturn.Extension{{Name: "x", OnInput: func(_ context.Context, _ *midturn.Session, in midturn.Input) (midturn.Decision, error) {
			if strings.HasPrefix(in.Text, "bad") {
				return midturn.Pass(), errors.New("not here")
			}
			return midturn.Pass(), nil
		}}}
	}
	check := func(t *testing.T, r *rig) {
		for _, in := range []midturn.Input{{}, {Text: "bad"}, {Text: "x", Behavior: "sideways"}} {
			_, err := r.Send(t.Context(), "new", in)
			equal(t, err != nil, true)
			is(t, errOf(r.Calls(t.Context(), "new")), host.ErrNotFound)
		}
		r.create("new", host.Spec{Instructions: "Be brief."})
		is(t, errOf(r.Send(t.Context(), "new", midturn.Input{})), midturn.ErrInvalid)
		testkit.Must(t, errOf(r.Calls(t.Context(), "new")))
	}
	t.Run("draining", func(t *testing.T) { // which has another replica make the session
		_, at := replicas(t)
		old := start(t, at)
		start(t, at, refuses)
		old.busy("a")
		go func() { _ = old.Shutdown(t.Context()) }()
		testkit.Eventually(t, "the drain", func() bool { return old.opened.Load().State().Pausing })
		check(t, old)
		close(old.gate)
	})
	eachStore(t, func(t *testing.T, at place) { check(t, start(t, at, refuses)) })
}

// same compares all that a caller can see of two values.
func same[T any](t *testing.T, got, want T) {
	t.Helper()
	show := func(v T) string {
		data, err := json.Marshal(v)
		testkit.Must(t, err)
		return fmt.Sprintf("%T %s", v, strings.ReplaceAll(string(data), "[]", "null"))
	}
	equal(t, show(got), show(want))
}

func must[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		testkit.Must(t, err)
		return v
	}
}

func TestAHostReadsWhatItsSessionDoes(t *testing.T) {
	nearAndFar(t, func(t *testing.T, owner, r *rig) {
		ctx := t.Context()
		s := owner.opened.Load()
		r.answer("a", r.send("a", "x", "").ID)
		r.asks("a")
		image := llm.Image{MIMEType: "image/png", Data: []byte{1}}
		must(r.Send(ctx, "a", midturn.Input{Text: "later", Images: []llm.Image{image}, Behavior: midturn.AsFollowUp, FromAgent: true}))(t)

		same(t, must(r.State(ctx, "a"))(t), s.State())
		same(t, must(r.Queue(ctx, "a"))(t), s.Queue())
		same(t, must(r.Calls(ctx, "a"))(t), s.Calls())
		same(t, must(r.History(ctx, "a"))(t), must(s.History(ctx))(t))
		same(t, must(r.Usage(ctx, "a"))(t), s.Usage())
		equal(t, fmt.Sprint(s.State().Waiting, s.Queue()[0].FromAgent, s.Usage().Requests), "true true 2")
		is(t, errOf(r.State(ctx, "b")), host.ErrNotFound)
	})
}

func editsAndRemoves(t *testing.T, owner, r *rig) {
	ctx := t.Context()
	owner.busy("a")
	r.send("a", "x", midturn.AsFollowUp)
	r.send("a", "y", midturn.AsFollowUp)
	edited := must(r.Edit(ctx, "a", "y", midturn.Change{Text: new("z"), Before: "x"}))(t)
	equal(t, edited.ID+edited.Text, "yz")
	equal(t, must(r.Queue(ctx, "a"))(t)[0].Text, "z")
	equal(t, must(r.Remove(ctx, "a", "x"))(t).State, midturn.InputReturned)
	is(t, errOf(r.Remove(ctx, "a", "x")), midturn.ErrNotQueued)
	is(t, errOf(r.Edit(ctx, "a", "x", midturn.Change{Text: new("z")})), midturn.ErrNotQueued)
	is(t, errOf(r.Wait(ctx, "a", "x")), midturn.ErrReturned)
	equal(t, len(must(r.Stop(ctx, "a"))(t)), 1)
}

func TestAHostEditsAndRemovesInputs(t *testing.T) { nearAndFar(t, editsAndRemoves) }

func TestAHostListsInPages(t *testing.T) {
	nearAndFar(t, func(t *testing.T, _, r *rig) {
		r.asks("a")
		r.create("b", host.Spec{Meta: json.RawMessage(`7`)})
		show := func(page host.Page) (text string) {
			sessions, next, err := r.List(t.Context(), page)
			testkit.Must(t, err)
			for _, s := range sessions {
				text += fmt.Sprintf("%s %v %s,", s.ID, s.Waiting, s.Meta)
			}
			return text + next
		}
		testkit.Eventually(t, "the ask to be listed", func() bool { return show(host.Page{Waiting: true}) == "a true ," })
		equal(t, show(host.Page{}), "a true ,b false 7,")
		equal(t, show(host.Page{Limit: 1}), "a true ,a")
		equal(t, show(host.Page{After: "a"}), "b false 7,")
		_, _, err := r.List(t.Context(), host.Page{Limit: -1})
		is(t, err, midturn.ErrInvalid)
	})
}

func TestAHostsWatcherSeesWhatTheSessionsDoes(t *testing.T) {
	nearAndFar(t, func(t *testing.T, owner, r *rig) {
		ctx := t.Context()
		r.answer("a", r.send("a", "x", "").ID)
		testkit.Must(t, owner.opened.Load().WaitIdle(ctx))
		wantSnapshot, wantEvents := owner.opened.Load().Watch(ctx)
		snapshot, events, err := r.Watch(ctx, "a")
		testkit.Must(t, err)
		same(t, snapshot, wantSnapshot)

		must(r.Answer(ctx, "a", r.asks("a").Call.ID, tool.Text("paid")))(t)
		r.answer("a", "use refund")
		must(r.Delete(ctx, "a"))(t)
		want := map[uint64]midturn.Event{}
		var lastSeq uint64
		for event, err := range wantEvents {
			testkit.Must(t, err)
			want[event.Seq()] = event
			lastSeq = event.Seq()
		}
		var last midturn.Event
		var text string
		for event, failure := range events {
			switch delta := event.(type) {
			case nil:
				err = failure
				continue
			case midturn.TextDelta: // which each watcher merges in its own way
				text += delta.Text
			case midturn.CallDelta:
			default:
				same(t, event, want[event.Seq()])
			}
			last = event
		}
		equal(t, text, "echo paid")
		equal(t, last.Seq(), lastSeq)
		is(t, err, midturn.ErrClosed)
		_, _, err = r.Watch(ctx, "a")
		is(t, err, host.ErrNotFound)
	})
}

func TestAWatchKeepsItsSessionInMemoryUntilItsContextEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := alone(t, host.Config{Store: host.Files(t.TempDir()), MaxSessions: 1, Open: opens(midturn.Config{Model: llmtest.Script()})})
		must(h.Create(t.Context(), "a", host.Spec{}))(t)
		ctx, cancel := context.WithCancel(t.Context())
		_, _, err := h.Watch(ctx, "a")
		testkit.Must(t, err)
		is(t, errOf(h.Create(t.Context(), "b", host.Spec{})), host.ErrNoRoom)
		cancel()
		synctest.Wait()
		must(h.Create(t.Context(), "b", host.Spec{}))(t)
	})
}

// older makes a replica deaf to the headers that the first releases did not know.
func older(r *rig) {
	r.aroundPeers = func(w http.ResponseWriter, req *http.Request) {
		req.Header.Del(httpapi.ValuesHeader)
		req.Header.Del(httpapi.CreateHeader)
		r.PeerHandler().ServeHTTP(w, req)
	}
}

func TestAnOlderOwnerServesAllThatItsRoutesCan(t *testing.T) {
	_, at := replicas(t)
	ctx := t.Context()
	owner := start(t, at, older)
	owner.create("a", host.Spec{Tools: []llm.ToolSpec{refund}})
	r := start(t, at)
	must(r.Answer(ctx, "a", r.asks("a").Call.ID, tool.Text("paid")))(t)
	equal(t, r.answer("a", "use refund"), "echo paid")
	testkit.Must(t, owner.opened.Load().WaitIdle(ctx))
	editsAndRemoves(t, owner, r)
	is(t, errOf(r.State(ctx, "a")), errors.ErrUnsupported)
	_, _, err := r.Watch(ctx, "a")
	is(t, err, errors.ErrUnsupported)

	r.busy("b")
	go func() { _ = r.Shutdown(ctx) }()
	testkit.Eventually(t, "the drain", func() bool { return r.opened.Load().State().Pausing })
	equal(t, r.answer("new", r.send("new", "x", "").ID), "echo x")
	close(r.gate)
}

func TestNoClientGetsWhatIsForReplicas(t *testing.T) {
	r := start(t, onFiles(t))
	r.create("a", host.Spec{})
	for path, want := range map[string]int{"a/commands": http.StatusBadRequest, "b/inputs": http.StatusNotFound} {
		body := map[string]string{"a/commands": `{"type":"state"}`, "b/inputs": `{"message":"x"}`}[path]
		req := httptest.NewRequest(http.MethodPost, "/v1/sessions/"+path, strings.NewReader(body))
		req.Header.Set(httpapi.ValuesHeader, "1")
		req.Header.Set(httpapi.CreateHeader, "1")
		w := httptest.NewRecorder()
		r.Handler().ServeHTTP(w, req)
		equal(t, w.Code, want)
	}
}

func TestARefusedFirstInputRemovesNoSessionThatTookAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate := make(chan struct{})
		slow := midturn.Extension{Name: "x", OnInput: func(_ context.Context, _ *midturn.Session, in midturn.Input) (midturn.Decision, error) {
			if in.Text == "good" {
				return midturn.Pass(), nil
			}
			<-gate
			return midturn.Pass(), errors.New("not here")
		}}
		h := alone(t, host.Config{Store: host.Files(t.TempDir()), Open: opens(midturn.Config{Model: llmtest.Script(llmtest.Say("done")), Extensions: []midturn.Extension{slow}})})
		var senders sync.WaitGroup
		for _, text := range []string{"bad", "good", "worse"} {
			senders.Go(func() {
				_, err := h.Send(t.Context(), "a", midturn.Input{ID: text, Text: text, Behavior: midturn.AsFollowUp})
				if (err == nil) != (text == "good") {
					t.Errorf("%s: %v", text, err)
				}
			})
			synctest.Wait()
		}
		close(gate)
		senders.Wait()
		equal(t, must(h.Wait(t.Context(), "a", "good"))(t).Text(), "done")
	})
}

func TestARefusedFirstInputRemovesNoSessionThatAHookSentTo(t *testing.T) {
	forwards := midturn.Extension{Name: "x", OnInput: func(ctx context.Context, s *midturn.Session, in midturn.Input) (midturn.Decision, error) {
		if in.Text != "bad" {
			return midturn.Pass(), nil
		}
		_, err := s.Send(ctx, midturn.Input{ID: "report", Text: "report"})
		return midturn.Pass(), errors.Join(err, errors.New("not here"))
	}}
	eachStore(t, func(t *testing.T, at place) {
		r := start(t, at, func(r *rig) { r.session.Extensions = []midturn.Extension{forwards} })
		contains(t, fmt.Sprint(errOf(r.Send(t.Context(), "a", midturn.Input{Text: "bad"}))), "not here")
		equal(t, r.answer("a", "report"), "echo report")
	})
}

func TestARefusedFirstInputRemovesNoSessionThatOpenSentTo(t *testing.T) {
	r := start(t, onFiles(t), func(r *rig) {
		r.config.Open = func(ctx context.Context, o host.OpenRequest) (*midturn.Session, error) {
			s, err := o.Open(ctx, r.session)
			if err == nil {
				_, err = s.Send(ctx, midturn.Input{ID: "hold", Text: "hold"})
			}
			return s, err
		}
	})
	is(t, errOf(r.Send(t.Context(), "a", midturn.Input{Text: "x"})), midturn.ErrBusy)
	equal(t, r.list(""), "a:running")
	close(r.gate)
	equal(t, r.answer("a", "hold"), "echo hold")
}

func TestARefusalIsTheSameOnAnyReplica(t *testing.T) {
	nearAndFar(t, func(t *testing.T, owner, r *rig) {
		owner.busy("a")
		_, err := r.Send(t.Context(), "a", midturn.Input{Text: "x"})
		is(t, err, midturn.ErrBusy)
		contains(t, err.Error(), "the session is busy")
		for _, line := range []string{"GET /a/inputs/%FF", "GET /a/inputs/%FF/answer", "DELETE /a/inputs/%FF"} {
			contains(t, r.http(line, ""), `404 {"code":"not_found"`)
		}
		is(t, errOf(r.Send(t.Context(), "a", midturn.Input{ID: "\xff", Text: "x"})), midturn.ErrInvalid)
		testkit.Must(t, errOf(r.Send(t.Context(), "a", midturn.Input{Text: "x", Behavior: midturn.AsSteer, Meta: []byte{}})))
		is(t, errOf(r.Answer(t.Context(), "a", "c", tool.Result{Details: []byte{}})), midturn.ErrNotOpen)
	})
}

func TestAClientThatLeavesIsNoFailureOfTheHost(t *testing.T) {
	r := start(t, onFiles(t))
	r.busy("a")
	for _, path := range []string{"inputs/hold/answer", "messages"} {
		w := httptest.NewRecorder()
		r.Handler().ServeHTTP(w, httptest.NewRequestWithContext(ended(), http.MethodGet, "/v1/sessions/a/"+path, nil))
		equal(t, w.Code < http.StatusInternalServerError, true)
	}
}

func TestAWatchThatEndsFreesItsSessionOnAnyReplica(t *testing.T) {
	nearAndFar(t, func(t *testing.T, owner, r *rig) {
		_, events, err := r.Watch(t.Context(), "a")
		testkit.Must(t, err)
		unread, cancel := context.WithCancel(t.Context())
		_, _, err = r.Watch(unread, "a")
		testkit.Must(t, err)
		r.answer("a", r.send("a", "x", "").ID)
		for _, err := range events {
			testkit.Must(t, err)
			break
		}
		is(t, errOf(owner.Create(t.Context(), "b", host.Spec{})), host.ErrNoRoom)
		cancel()
		testkit.Eventually(t, "room", func() bool { return errOf(owner.Create(t.Context(), "b", host.Spec{})) == nil })
	}, func(r *rig) { r.config.MaxSessions = 1 })
}

func TestASecondHostOnAFolderIsToldWhatToChangeInGo(t *testing.T) {
	at := onFiles(t)
	second := start(t, at).config
	second.Store = at(t, "")
	contains(t, fmt.Sprint(errOf(host.New(t.Context(), second))), "host.Files")
}
